"""Oversized and malformed files are refused by a process whose memory and CPU time are capped."""

import json
import os
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import labrc
from core.helpers import EXAMPLES, cli

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

NOISE = np.random.default_rng(0).bytes(20_000)


def refusal(*arguments):
    def cap():
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    done = cli(*arguments, preexec_fn=cap, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    assert done.returncode == 2, done.stderr
    [line] = done.stderr.splitlines()
    assert len(line) < 600
    return line


def sparse(path, size):
    with Path(path).open("wb") as file:
        file.truncate(size)


@pytest.mark.parametrize(
    "arguments", [["run"], ["run", "loop", "--rig"], ["run", "loop", "--sample"]], ids=" ".join
)
@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "larger than the limit"),
        (NOISE, "not UTF-8"),
        (b"a = " + b"[" * 100_000, "nested too deeply"),
        (b"a" + b".a" * 500_000 + b" = 1", "nested too deeply"),
        (b"a = " + b"9" * 1_000_000, "not valid TOML"),
    ],
    ids=["4 GB", "noise", "deep value", "deep key", "long number"],
)
def test_a_toml_file(arguments, content, words):
    sparse("bad.toml", 2**32) if content is None else Path("bad.toml").write_bytes(content)
    assert words in refusal(*arguments, "bad.toml")


@pytest.mark.parametrize(
    ("recipe", "setting"),
    [
        ("mi-waveforms", "pulses=1000000000000"),
        ("loop", "loop.steps=1000000000000"),
        ("loop", "loop.field_mt=9**9**9**9 mT"),
        ("ring-metrics", "sample.rows=1000000"),
    ],
)
def test_a_recipe_that_asks_for_too_much(recipe, setting):
    line = refusal("run", recipe, "--set", setting)
    assert setting.partition("=")[0].rpartition(".")[2] in line
    assert "unknown key" not in line


def cut(path):
    path.write_bytes(path.read_bytes()[:5000])


def edited(change):
    def edit(path):
        with h5py.File(path, "r+") as file:
            change(file)

    return edit


def replaced(name, make):
    def change(file):
        del file[name]
        make(file, name)

    return edited(change)


DAMAGE = {
    "cut off": cut,
    "noise": lambda path: path.write_bytes(NOISE),
    "4 GB of nothing": lambda path: sparse(path, 2**32),
    "another program's": edited(lambda file: file.attrs.pop("creator")),
    "newer": edited(lambda file: file.attrs.modify("format_version", 99)),
    "endless column": replaced(
        "entry/leakage/gate_v", lambda f, name: f.create_dataset(name, (10**12,), "f8", chunks=True)
    ),
    "link out": replaced(
        "entry/leakage", lambda f, name: f.__setitem__(name, h5py.ExternalLink("other.h5", "/"))
    ),
    "deep metadata": replaced("entry/labrc/results", lambda f, n: f.__setitem__(n, "[" * 10**6)),
    "odd metadata": replaced("entry/labrc/recipe", lambda f, n: f.__setitem__(n, json.dumps([1]))),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_run_file(damage):
    run = labrc.run(EXAMPLES / "leakage.py", out="bad.h5", figure=False)
    DAMAGE[damage](run.file)
    assert "bad.h5" in refusal("export", "bad.h5")
    assert not list(Path().rglob("*.csv"))


def test_a_journal_of_noise():
    Path("bad.h5.journal").mkdir()
    Path("bad.h5.journal/rows.sqlite").write_bytes(NOISE)
    assert "not a readable labrc run" in refusal("show", "bad.h5")
