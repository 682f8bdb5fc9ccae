import gc
import tomllib

import pytest

import labrc
from gui.gui_driving import SHORT_LOOPS, wait
from labrc import plugins
from labrc.process import find_process
from labrc.running.control import live_sessions
from labrc_gui.window import Window


@pytest.fixture
def new_window(qtbot, tmp_path, monkeypatch):
    """Opens windows in a folder and a state of their own, and ends the runs that they leave."""
    monkeypatch.setenv("LABRC_STATE", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path)
    windows = []

    def make():
        windows.append(window := Window())
        window.resize(1366, 768)
        window.show()
        return window

    # As in the application, garbage is collected in the window's thread only.
    gc.disable()
    yield make
    for window in windows:
        for launch in window.runs.launches:
            launch.process.kill()
        window.close()
    for control in live_sessions():
        control.abort()
        wait(lambda control=control: not control.alive)
        if control.file and (process := find_process(control.process)):
            process.kill()
    gc.collect()
    gc.enable()


@pytest.fixture
def window(new_window):
    return new_window()


@pytest.fixture
def bench(new_window, tmp_path):
    """Emulated instruments on loopback, which labrc takes for hardware. `bench.toml` names them."""
    rig_file = tmp_path / "bench.toml"
    with plugins.load("tools", "emulate")(rig_file) as served:
        yield served


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """A finished run of labelled pulses."""
    settings = {"pulses": 12, "nodes": 6, "loop": tomllib.loads(SHORT_LOOPS)}
    out = tmp_path_factory.mktemp("stored") / "pulses.h5"
    return labrc.run("mi-waveforms", set=settings, out=out, figure=False)
