"""`labrc calibrate`: sweep each coil against a field probe, and write lines for the rig file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, Literal

import numpy as np

import labrc
from labrc.bench.limits import Limits
from labrc.bench.rig import Driver, Rig, Wiring
from labrc.bench.sample import Sample, load_sample
from labrc.bench.setup import RigSource, SampleSource, Setup, mount
from labrc.errors import InputError, InstrumentError, suggestion
from labrc.recipes.parameters import validate
from labrc.store.run import Run
from labrc_instruments.coils.calibration import CoilCurve, SweptCoil
from labrc_instruments.coils.fitting import CoilFit, fit_coil
from labrc_instruments.coils.probing import OneCoil, Probing, calibration
from labrc_instruments.coils.rotating import RotatingCoils
from labrc_instruments.emulation.bench import PROBE_MT_PER_V, hall_readout
from labrc_instruments.emulation.rig import ADDRESSES, emulated_rig

Along = Literal["x", "y"] | None

# The default sweep leaves this room under the limit for a gain that is a little off.
_SHARE_OF_LIMIT = 0.9
_FEWEST_LEVELS = 7


@dataclass(frozen=True)
class Calibration:
    section: str
    """The rig file's table that `values` belong in."""
    values: Mapping[str, Any]
    fit: CoilFit
    """Of the coil that lies along the probe."""
    runs: list[Path]

    def summary(self) -> dict[str, object]:
        """What `labrc calibrate --json` prints."""
        quality = ("gain_error_mt_per_a", "bend_mt", "repeatability_mt")
        found = {"section": self.section, "values": self.values, "runs": self.runs}
        return found | {name: getattr(self.fit, name) for name in quality}

    def to_toml(self) -> str:
        fit = self.fit
        lines = [
            f"# Measured by `labrc calibrate` on {date.today()}, to replace the rig's calibration.",
            f"# Gain {fit.gain_mt_per_a:.5g} +- {fit.gain_error_mt_per_a:.2g} mT/A,"
            f" straight within {fit.bend_mt:.2g} mT,"
            f" repeatable within {fit.repeatability_mt:.2g} mT.",
            f"[{self.section}]",
        ]
        for key, value in self.values.items():
            if key == "table":
                lines += ["table = [", *(f"    [{a:.6g}, {mt:.6g}]," for a, mt in value), "]"]
            else:
                lines.append(f"{key} = {value:.6g}")
        return "\n".join(lines) + "\n"


def calibrate(
    rig: RigSource,
    sample: SampleSource = None,
    *,
    probe_scale: float | None = None,
    along: Along = None,
    settings: Mapping[str, Any] | None = None,
    out: Path | None = None,
    on_sweep: Callable[[str], None] = lambda message: None,
) -> Calibration:
    """Calibrate the `field`, or the axis of the `rotating_field` that the probe lies `along`.

    The probe is the rig's `readout`, and `probe_scale` the mT for a reading of 1. `settings` are
    those of `Probing`. Each sweep is an ordinary run, within the limits, and kept in `runs`.
    """
    if out and (out.exists() or out.is_symlink()):
        raise InputError(f"{out} exists, and is never overwritten: choose another --out")
    if out and not out.parent.is_dir():
        raise InputError(f"cannot write {out}: there is no folder {out.parent}")
    if rig == "emulated":
        sample = sample or load_sample("ringsim" if along else "magneto-ionic")
        rig, probe_scale = _with_probe(mount(rig, sample), along), probe_scale or PROBE_MT_PER_V
    setup = mount(rig, sample)
    coils = _coils(setup, along)
    values = _probing(setup, along, probe_scale, settings or {})
    fits, runs = [], []
    for name, (driver, current_a) in coils.items():
        on_sweep(f"Sweeping the {name} coil")
        run = _sweep(setup, driver, values)
        runs.append(run.file)
        fits.append(_fit(run, current_a))
        if not fits[0].responds:
            raise InstrumentError(
                f"the probe does not follow the {name} coil: check that it is connected and lies"
                f" along that coil's field. The readings are in {run.file}"
            )
        if not fits[0].repeats:
            raise InstrumentError(
                f"the same current gave fields up to {fits[0].repeatability_mt:.2g} mT from their"
                " mean: check that the readout is a field probe and not the sample, or raise"
                f" wait_s. The readings are in {run.file}"
            )
        # The other coil points across the probe, so only this sweep can show how strong they are.
        reached_mt = float(np.abs(run["probe"]["field_mt"]).max())
        values["field_mt"] = min(values["field_mt"], reached_mt)
    section = f"rotating_field.{along}" if along else "field"
    result = Calibration(section, _values(fits), fits[0], runs)
    if out:
        with out.open("x", encoding="utf-8") as file:
            file.write(result.to_toml())
    return result


def _with_probe(setup: Setup, along: Along) -> Rig:
    readout = hall_readout(ADDRESSES["meter"])
    return emulated_rig(setup.model, lambda bench: bench.mount_probe(along), {"readout": readout})


def _coils(setup: Setup, along: Along) -> dict[str, tuple[Driver, Callable[[float], float]]]:
    """Each coil to sweep, and its current for a field asked. The probe's own comes first."""
    drivers = setup.rig.drivers
    if along is None and isinstance(swept := drivers.get("field"), SweptCoil):
        return {"field": (swept, CoilCurve(swept).current_a)}
    if not isinstance(pair := drivers.get("rotating_field"), RotatingCoils):
        needed = "a rotating field for --along" if along else "a kepco-bop, kepco-pair or ni-daq"
        raise InputError(f"rig '{setup.rig.name}' has no coil to calibrate: it needs {needed}")
    if along is None:
        raise InputError("say which way the probe lies, by --along x or --along y")
    axes: tuple[Literal["x", "y"], ...] = ("x", "y") if along == "x" else ("y", "x")
    singles = [OneCoil(coils=pair, axis=axis) for axis in axes]
    return {coil.axis: (coil, coil.current_a) for coil in singles}


def _probing(
    setup: Setup, along: Along, probe_scale: float | None, settings: Mapping[str, Any]
) -> dict[str, Any]:
    if "readout" not in setup.descriptions:
        raise InputError(f"rig '{setup.rig.name}' needs a [readout] that reads the field probe")
    outputs = setup.descriptions["readout"].outputs
    if (probe := settings.get("probe", outputs[0])) not in outputs:
        raise InputError(f"the readout has no '{probe}'{suggestion(str(probe), [*outputs])}")
    if not probe_scale:
        raise InputError("give --probe-scale, the field in mT for which the probe reads 1")
    limit_mt, source = setup.bound("rotating_field" if along else "field")
    if limit_mt <= 0:
        raise InputError(f"the coil cannot be driven: {source}")
    stated_mt = setup.limits.rotating_field_mt if along else setup.limits.field_mt
    given = {"field_mt": _SHARE_OF_LIMIT * limit_mt, "probe": probe, **settings}
    fixed = {"limit_mt": stated_mt, "probe_scale": probe_scale}
    if taken := fixed.keys() & settings.keys():
        raise InputError(f"{taken.pop()} cannot be changed by --set")
    return validate(Probing, given | fixed, "calibrate").model_dump()


def _sweep(setup: Setup, coil: Driver, values: Mapping[str, Any]) -> Run:
    """A run on just this coil and the probe, so that the gate is not even connected."""
    drivers = {"field": coil, "readout": setup.rig.drivers["readout"]}

    def prepare(wiring: Wiring) -> None:
        """Emulators are wired to the mounted sample: the sweep's own is only for its dry run."""
        if setup.rig.prepare:
            setup.rig.prepare(replace(wiring, physics=setup.model.create(seed=0)))

    rig = replace(setup.rig, drivers=drivers, limits=Limits(), prepare=prepare)
    sample = Sample(name=setup.sample.name, limits=Limits(field_mt=values["limit_mt"]))
    return labrc.run(calibration, rig=rig, sample=sample, set=values)


def _fit(run: Run, current_a: Callable[[float], float]) -> CoilFit:
    asked_mt, probe_mt = run["probe"]["field_mt"], run["probe"]["probe_mt"]
    read = np.isfinite(probe_mt)
    if len(np.unique(asked_mt[read])) < _FEWEST_LEVELS:
        reason = "the probe was out of its range"
        if read.all():
            last = np.abs(probe_mt).argmax()
            reason = f"the probe read {probe_mt[last]:.3g} mT when {asked_mt[last]:.3g} was asked"
        raise InstrumentError(
            f"the sweep had to turn back, as {reason}: check --probe-scale and the rig's gain,"
            f" or lower field_mt. The readings are in {run.file}"
        )
    return fit_coil(np.array([*map(current_a, asked_mt[read])]), probe_mt[read])


def _values(fits: list[CoilFit]) -> dict[str, Any]:
    own, *others = fits
    if not others and not own.is_straight:
        return {"table": own.table}
    cross = {"cross_mt_per_a": others[0].gain_mt_per_a} if others else {}
    return {"gain_mt_per_a": own.gain_mt_per_a, **cross, "offset_mt": own.offset_mt}
