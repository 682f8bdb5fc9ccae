"""Made-up devices and their measurements, worked out by the tick-by-tick simulator."""

import numpy as np

from labrc_sims.magneto_ionic.ions import Kinetics, coercivity_course

PERIOD_S, NODES = 2160.0, 24
LABELS = np.array([1, 0, 0, 1, 1, 0, 1, 0])
DEVICE = Kinetics(peak_mt=12, drive_s=55_000, polarisation=0.003, polarisation_s=450, trap_mt=2)


def write_table(path, header, *columns):
    rows = (",".join("" if v != v else str(v) for v in row) for row in zip(*columns, strict=True))
    path.write_text("\n".join([header, *rows, ""]), encoding="utf-8")
    return path


def measure(gate_time_s, gate_v, time_s, device=DEVICE, noise_mt=0.02, seed=0, start=None):
    clean_mt = coercivity_course(device, gate_time_s, gate_v, time_s, start=start, tick_s=10)
    return clean_mt + np.random.default_rng(seed).normal(0, noise_mt, len(clean_mt))


def random_levels(seed=0, **options):
    """Times, voltages and coercivities: 40 levels of 10 minutes, each from its row on."""
    time_s = 120.0 * np.arange(200)
    gate_v = np.repeat(np.random.default_rng(seed).uniform(-10, 10, 40).round(2), 5)
    return time_s, gate_v, measure(time_s, gate_v, time_s, seed=seed, **options)


def levels_table(path, seed=0, **options):
    return write_table(path, "time_s,gate_v,coercivity_mt", *random_levels(seed, **options))


def waveforms():
    """The gate's times and voltages, and each loop's time and coercivity."""
    gate_time_s = np.arange(0, PERIOD_S * len(LABELS), 2.0)
    sine = np.sin(2 * np.pi * (gate_time_s + 1) / PERIOD_S)
    gate_v = 8 * np.where(LABELS[(gate_time_s // PERIOD_S).astype(int)], sine, np.sign(sine))
    time_s = np.arange(60, gate_time_s[-1], PERIOD_S / NODES)
    return gate_time_s, gate_v, time_s, measure(gate_time_s, gate_v, time_s)


def prediction_error(twin, device=DEVICE):
    """The RMS error on a train that no test fits, as a share of the device's range."""
    model = twin.sample.model
    fitted = Kinetics(**{name: model[name] for name in Kinetics.model_fields})
    gate_time_s = 1500.0 * np.arange(8)
    train = gate_time_s, [6, -7, 0, 3, -5, 7, -2, 0], np.arange(0, 12_000, 100)
    true_mt = coercivity_course(device, *train)
    return np.sqrt(np.mean((coercivity_course(fitted, *train) - true_mt) ** 2)) / np.ptp(true_mt)
