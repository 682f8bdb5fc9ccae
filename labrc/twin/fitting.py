"""`labrc.fit`: from measurements to a twin of the sample."""

from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from labrc import plugins
from labrc.analysis.paths import FIGURE_SUFFIXES, check_new
from labrc.analysis.tables import read_table
from labrc.bench.limits import Limits
from labrc.bench.sample import Sample, build_model, load_sample
from labrc.errors import InputError
from labrc.recipes.parameters import validate
from labrc.report.text import origin_of
from labrc.store.run import Run, is_run
from labrc.twin.result import SAMPLE_SUFFIXES, Twin
from labrc.twin.solver import Progress, solve, starts
from labrc.twin.study import Source, Study

Data = str | Path | Run

MOST_SOURCES = 50
_MODEL_PREFIX = "sample."


def fit(
    data: Data | Sequence[Data],
    *,
    sample: str | Path | Sample | None = None,
    set: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    plot: str | Path | None = None,
    progress: Progress = lambda fraction, note: None,
) -> Twin:
    """Fit a sample model to runs or tables: coercivities, or a ring array's equilibrium curve.

    `sample` gives the values to start from, and its limits. In `set`, `sample.KEY` holds one of
    the model's parameters at a value, and other keys say how a table was measured. `out` names a
    new sample file and `plot` a new figure.
    """
    for path, suffixes in ((out, SAMPLE_SUFFIXES), (plot, FIGURE_SUFFIXES)):
        if path is not None:
            check_new(Path(path), suffixes)
    sources = _read([data] if isinstance(data, str | Path | Run) else data)
    given = load_sample(sample) if isinstance(sample, str | Path) else sample
    settings = dict(set or {})
    held = {
        key.removeprefix(_MODEL_PREFIX): settings.pop(key)
        for key in list(settings)
        if key.startswith(_MODEL_PREFIX)
    }
    # A simulated run knows its true model, which must not be where the fit starts.
    begun = given or Sample(name="twin")
    study: Study = plugins.load("tools", "fit")(sources, begun, held, settings)
    if not study.unknowns:
        raise InputError("every parameter is held, so there is nothing to fit")
    described = _describe(sources, given, study)

    # The matrices are small, and threads only slow them down.
    with threadpool_limits(1):
        solution = solve(study, progress)
    values = {name: float(f"{solution.values[name]:.6g}") for name in starts(study.unknowns)}
    model = build_model(begun, study.kind, held | values)
    # Every value is written, so that the twin stays as it is if the defaults change.
    table = {"kind": study.kind} | model.model_dump(mode="json", exclude_none=True)
    control = study.hypotheses[0].predict(starts(study.unknowns))
    twin = Twin(described.model_copy(update={"model": table}), study, solution, control)
    if out is not None:
        twin.save(out)
    if plot is not None:
        from labrc.analysis.figures import save_figure

        save_figure(twin.figure(), plot)
    return twin


def _read(data: Sequence[Data]) -> list[Source]:
    if not 1 <= len(data) <= MOST_SOURCES:
        raise InputError(f"give from 1 to {MOST_SOURCES} runs or tables, not {len(data)}")
    sources: dict[object, Source] = {}
    for item in data:
        source = item if isinstance(item, Run) else _open(Path(item))
        key: object = (
            (source.meta.get("start_time"), source.meta.get("seed"))
            if isinstance(source, Run)
            else source.path.resolve()
        )
        if key in sources:
            raise InputError(
                f"{_path(sources[key])} and {_path(source)} hold the same measurement. Give it"
                " once: a resumed run holds its earlier part too"
            )
        sources[key] = source
    return list(sources.values())


def _open(path: Path) -> Source:
    return Run(path) if is_run(path) else read_table(path)


def _path(source: Source) -> Path:
    return source.file if isinstance(source, Run) else source.path


def _describe(sources: Sequence[Source], given: Sample | None, study: Study) -> Sample:
    """All of the sample file but its model. Limits are only ever copied: the strictest of each."""
    runs = [source for source in sources if isinstance(source, Run)]
    recorded = [
        validate(
            Sample,
            {key: run.meta["sample"].get(key) for key in ("name", "polarity", "limits")},
            f"the sample of {run.file}",
        )
        for run in runs
    ]
    known = [given, *recorded] if given else recorded
    limits = reduce(_strictest, [sample.limits for sample in known], Limits())

    if given and "polarity" in given.model_fields_set:
        polarity: int = given.polarity
    else:
        polarities = {sample.polarity for sample in recorded} or {1}
        if len(polarities) > 1:
            raise InputError(
                "these runs differ in polarity: say how the sample is wired now, in a sample file"
                " given with --sample"
            )
        polarity = polarities.pop() * (-1 if study.reverse_gate else 1)

    names = [sample.name for sample in known if sample.name not in plugins.installed("samples")]
    simulated = [run.file for run in runs if origin_of(run.meta) != "measured"]
    origins = ", ".join(
        path.name + " (simulated)" * (path in simulated) for path in map(_path, sources)
    )
    fitted = f"Model fitted to {origins}: {study.scope}."
    return Sample.model_validate(
        {
            "name": names[0] if names else f"twin of {_path(sources[0]).stem}",
            "notes": f"{given.notes}\n{fitted}".strip() if given else fitted,
            "polarity": polarity,
            "limits": limits,
        }
    )


def _strictest(first: Limits, second: Limits) -> Limits:
    stated = second.model_dump(exclude_none=True)
    return Limits(**stated | first.tightened_by(second).model_dump(exclude_none=True))
