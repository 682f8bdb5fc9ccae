"""Emulated benches with their drivers connected, and runs that meet a fault."""

from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import labrc
from labrc.bench.capabilities import Rotation
from labrc.bench.clock import VirtualClock
from labrc.bench.rig import Wiring
from labrc.bench.setup import mount
from labrc.errors import RunError
from labrc.testing.probe import GatedProbe
from labrc_instruments.emulation.rig import emulated_rig
from labrc_instruments.emulation.serve import serve

RIG = Path("rig.toml")


class Connected:
    """One role's driver, with no guard, on emulators around a sample that notes all it meets."""

    def __init__(self, role, model=GatedProbe, build=emulated_rig, before=None, **changes):
        benches = []
        rig = build(model(), benches.append, {role: changes})
        self.role, self.driver = role, rig.drivers[role]
        self.clock, self.sample, self.log = VirtualClock(), model().create(seed=0), []
        self._wiring = Wiring(self.clock, model.limits, self.sample, log=self.log.append)
        rig.prepare(self._wiring)
        [self.bench] = benches
        if before:
            before(self.bench)
        self._links = ExitStack()
        self.reconnect()

    def reconnect(self, rescue=False, **changes):
        """Let go as a killed process would, and connect as a new one."""
        self._links.close()
        shared = copy(self._wiring._shared)
        wiring = replace(self._wiring, on_close=self._links, _shared=shared, rescue=rescue)
        self.device = self.driver.model_copy(update=changes).connect(self.role, wiring)

    def on(self):
        self.device.switch_on()
        return self

    def after(self, delay_s, fault):
        at(self.clock, self.clock.now() + delay_s, fault)

    def timed(self, action):
        began_s = self.clock.now()
        action()
        return self.clock.now() - began_s


def at(clock, time_s, fault):
    """Call `fault` at the first wait from `time_s` on."""
    usual = clock.on_wait

    def on_wait():
        if clock.now() >= time_s:
            clock.on_wait = usual
            fault()
        usual()

    clock.on_wait = on_wait


def rotation(amplitudes_mt, resets=(0,), **options):
    return Rotation(np.array(amplitudes_mt, float), np.array(resets, int), **options)


class Trial:
    """A whole run on an emulated rig, with a fault at some moment."""

    def __init__(self, sample, fault=None, at_s=0.0, build=emulated_rig, changes=None):
        def on_start(bench):
            self.bench = bench
            if fault:
                at(bench.clock, at_s, lambda: fault(bench))

        self.sample = sample
        self.rig = build(mount(sample=sample).model, on_start, changes)

    def run(self, recipe, **settings):
        return labrc.run(recipe, rig=self.rig, sample=self.sample, set=settings, figure=False)

    def forecast(self, recipe, **settings):
        return labrc.run(recipe, rig=self.rig, sample=self.sample, set=settings, dry_run=True)

    def failure(self, match, recipe, **settings):
        with pytest.raises(RunError, match=match) as caught:
            self.run(recipe, **settings)
        assert caught.value.run.status == "failed"
        return caught.value.run


def logged(run, text):
    return [message for _, message in run.log if text in message]


def all_off(outputs):
    return all(not output.on and abs(output.level) < 0.01 for output in outputs.values())


def edit(old, new):
    RIG.write_text(RIG.read_text().replace(old, new))


def be_patient():
    """A busy computer can make any reply late."""
    edit('visa_library = "@py"', 'visa_library = "@py"\ntimeout_s = 10')


@contextmanager
def served(sample=None):
    with serve(RIG, sample) as bench:
        be_patient()
        yield bench
