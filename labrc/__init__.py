"""Instrument control and acquisition for physical reservoir computing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from labrc.analysis.kerr import analyse_stack as analyse_stack
    from labrc.analysis.loop import analyse_loop as analyse_loop
    from labrc.analysis.loop_files import read_loop as read_loop
    from labrc.analysis.stacks import Stack as Stack
    from labrc.analysis.stacks import read_stack as read_stack
    from labrc.api import check as check
    from labrc.api import resume as resume
    from labrc.api import run as run
    from labrc.bench.capabilities import Camera as Camera
    from labrc.bench.capabilities import Pulses as Pulses
    from labrc.bench.capabilities import Readout as Readout
    from labrc.bench.capabilities import Region as Region
    from labrc.bench.capabilities import RotatingField as RotatingField
    from labrc.bench.capabilities import Rotation as Rotation
    from labrc.bench.capabilities import Steps as Steps
    from labrc.bench.capabilities import SweptField as SweptField
    from labrc.bench.capabilities import Timeline as Timeline
    from labrc.bench.capabilities import VoltageSource as VoltageSource
    from labrc.bench.clock import Clock as Clock
    from labrc.errors import InputError as InputError
    from labrc.errors import RunError as RunError
    from labrc.recipes.parameters import Drives as Drives
    from labrc.recipes.parameters import Parameters as Parameters
    from labrc.recipes.parameters import UserPath as UserPath
    from labrc.recipes.protocol import Recorder as Recorder
    from labrc.recipes.protocol import Schedule as Schedule
    from labrc.recipes.protocol import protocol as protocol
    from labrc.report.page import write_report as write_report
    from labrc.reservoir.training import load_readout as load_readout
    from labrc.reservoir.training import train as train
    from labrc.running.control import control_of as control_of
    from labrc.running.rescue import finish as finish
    from labrc.running.rescue import make_rig_safe as make_rig_safe
    from labrc.store.export import export as export
    from labrc.store.run import Run as Run
    from labrc.store.run import open as open
    from labrc.sweeping.api import sweep as sweep
    from labrc.sweeping.stored import Sweep as Sweep
    from labrc.twin.fitting import fit as fit

# Loaded on first use, so that the command line starts quickly.
_NAMES = {
    "analysis.kerr": "analyse_stack",
    "analysis.loop": "analyse_loop",
    "analysis.loop_files": "read_loop",
    "analysis.stacks": "Stack read_stack",
    "api": "check resume run",
    "bench.capabilities": "Camera Pulses Readout Region RotatingField Rotation Steps SweptField"
    " Timeline VoltageSource",
    "bench.clock": "Clock",
    "errors": "InputError RunError",
    "recipes.parameters": "Drives Parameters UserPath",
    "recipes.protocol": "Recorder Schedule protocol",
    "report.page": "write_report",
    "reservoir.training": "load_readout train",
    "running.control": "control_of",
    "running.rescue": "finish make_rig_safe",
    "store.export": "export",
    "store.run": "Run open",
    "sweeping.api": "sweep",
    "sweeping.stored": "Sweep",
    "twin.fitting": "fit",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'labrc' has no attribute '{name}'")
    return getattr(import_module(f"labrc.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
