"""How well a twin predicts a device that it has seen once. All devices are simulated.

Each magneto-ionic device has every kinetic parameter changed at random, and is measured in one
noisy run of mi-waveforms. Other pulse trains are then run on the device, and compared with the
sample file that the fit wrote and with the unfitted model. Each ring array is fitted at 5 Hz and
50 turns, and predicted at other fields, at 50 Hz and 10 turns.

    python benchmarks/twin_predictions.py [DEVICES [FIRST_SEED]]
"""

import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import numpy as np

import labrc
from labrc.bench.setup import mount
from labrc_sims.fitting.pinning import Pinning
from labrc_sims.magneto_ionic.ions import Kinetics, coercivity_course
from labrc_sims.rings.model import RingSim

CHANGE = 0.3
"""The standard deviation of the logarithm of each kinetic parameter."""
CAMERA_NOISE = 50.0
"""In counts: nearly three times the default."""
RING_CHANGES = {"h0_mt": 0.2, "h0_spread_mt": 0.3, "e0_ev": 0.1, "alpha": 0.1}
RUNS = count()


def run(folder, recipe, settings, device=None, **options):
    settings = settings | {f"sample.{name}": value for name, value in (device or {}).items()}
    out = folder / f"{next(RUNS)}.h5"
    return labrc.run(recipe, set=settings, out=out, figure=False, **options)


def changed_kinetics(rng):
    kinetics = Kinetics().model_dump(exclude={"temperature_k", "activation_ev"})
    changed = {name: value * rng.lognormal(0, CHANGE) for name, value in kinetics.items()}
    return changed | {"rest_oxidation": kinetics["rest_oxidation"] + rng.normal(0, 0.02)}


def trains(rng):
    levels = {"period_s": 900, "loop_interval_s": 300}
    return {
        "triangles to 6 V": {"shape": "triangle", "amplitude_v": 6, "period_s": 3600, "pulses": 5}
        | {"loop_interval_s": 300},
        "levels to 8 V": levels | {"levels_v": rng.uniform(-8, 8, 24).tolist()},
        "levels to 16 V": levels | {"levels_v": rng.uniform(-16, 16, 24).tolist()},
    }


def timed_fit(measured, sample):
    began_s = time.process_time()
    twin = labrc.fit(measured, out=sample)
    return twin, time.process_time() - began_s


def sigmas_off(estimates, truth):
    fixed = {name: found for name, found in estimates.items() if found.uncertainty}
    return [abs(found.value - truth[name]) / found.uncertainty for name, found in fixed.items()]


def magneto_ionic(folder, seed):
    rng, sample = np.random.default_rng(seed), folder / "ions.toml"
    device = changed_kinetics(rng)
    measured = run(folder, "mi-waveforms", {}, device | {"noise": CAMERA_NOISE}, seed=seed)
    twin, fit_s = timed_fit(measured, sample)
    errors = {}
    for name, train in trains(rng).items():
        other = run(folder, "pulse-train", train, device, seed=seed + 1)
        gate, loops = other["gate"], other["coercivity"]
        true = loops["coercivity_mt"]
        predicted = [
            coercivity_course(model, gate["time_s"], gate["gate_v"], loops["time_s"])
            for model in (mount(sample=sample).model, Kinetics())
        ]
        span_mt = np.nanmax(true) - np.nanmin(true)
        errors[name] = [100 * np.sqrt(np.nanmean((mt - true) ** 2)) / span_mt for mt in predicted]
    return errors, sigmas_off(twin.parameters, device), fit_s


def rings(folder, seed):
    rng, sample = np.random.default_rng(seed), folder / "rings.toml"
    device = {n: getattr(RingSim(), n) * rng.lognormal(0, w) for n, w in RING_CHANGES.items()}
    curve = {"fields_mt": np.arange(1.5, 13, 0.5).tolist(), "saturation_mt": 50}
    twin, fit_s = timed_fit(run(folder, "ring-equilibrium", curve, device, seed=seed), sample)
    curve |= {"fields_mt": np.arange(2.25, 11, 0.5).tolist(), "turns": 10, "frequency_hz": 50}
    true, *predicted = (
        np.array(run(folder, "ring-equilibrium", curve, **how).results["my"])
        for how in ({"device": device, "seed": seed}, {"sample": sample}, {})
    )
    errors = [100 * np.sqrt(np.mean((my - true) ** 2)) / np.ptp(true) for my in predicted]
    model = RingSim(**device)
    truth = device | Pinning(model, 5.0).traits(model)._asdict()
    estimates = twin.parameters | twin.solution.combinations
    return {"My at 50 Hz": errors}, sigmas_off(estimates, truth), fit_s


def main(devices=12, first_seed=1000):
    for study in (magneto_ionic, rings):
        results = []
        for seed in range(first_seed, first_seed + devices):
            with tempfile.TemporaryDirectory() as folder:
                results.append(study(Path(folder), seed))
            shown = (f"{name} {e[0]:.1f} ({e[1]:.0f})" for name, e in results[-1][0].items())
            print(f"  seed {seed}:", ", ".join(shown), flush=True)
        errors, sigmas, fits_s = zip(*results, strict=True)
        print(
            f"{study.__name__}: RMS error in % of the range; a fit takes {np.median(fits_s):.1f} s"
        )
        for name in errors[0]:
            twin, unfitted = np.transpose([device[name] for device in errors])
            print(
                f"  {name}: median {np.median(twin):.1f}, worst {twin.max():.1f}, within 5 % for"
                f" {np.sum(twin <= 5)} of {devices}; unfitted: median {np.median(unfitted):.0f},"
                f" within 5 % for {np.sum(unfitted <= 5)}"
            )
        off = np.concatenate(sigmas)
        print(f"  {np.sum(off <= 2)} of {len(off)} fixed values lie within two uncertainties")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
