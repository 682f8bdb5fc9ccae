"""However a run ends or stands still, the outputs are where they should be."""

import signal
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

import labrc
from coils.benches import RIG, served
from core.helpers import until
from labrc.bench.sample import Sample
from labrc.errors import Aborted
from labrc.running.shutdown import OFF, make_safe
from labrc_sims.devices import SimulatedGate


class Nothing(labrc.Parameters):
    pass


class Output:
    def __init__(self, act=lambda: None):
        self.act, self.safe = act, False

    def snapshot(self):
        return {}

    def switch_on(self):
        pass

    def make_safe(self):
        self.act()
        self.safe = True


def test_a_stuck_or_failing_instrument_holds_up_no_other():
    release = threading.Event()
    outputs = {"gate": Output(release.wait), "field": Output(lambda: 1 / 0), "readout": Output()}
    states = make_safe(outputs, patience_s=2)
    release.set()
    assert states["readout"] == OFF
    assert states["gate"].startswith("unknown: no answer")
    assert states["field"].startswith("unknown: ZeroDivisionError")


def test_a_run_is_not_complete_while_an_output_is_unknown(monkeypatch):
    def pulse(p: Nothing, gate):
        gate.set_voltage(1)
        monkeypatch.setattr(SimulatedGate, "make_safe", lambda self: 1 / 0)

    with pytest.raises(labrc.RunError, match="gate could not be confirmed off") as caught:
        labrc.run(pulse, figure=False)
    assert caught.value.run.status == "failed"
    assert caught.value.run.meta["outputs"]["field"] == OFF


@pytest.mark.parametrize("stop", [SystemExit(0), MemoryError(), RuntimeError("a bug")])
def test_whatever_a_protocol_raises_the_outputs_go_off(stop):
    def pulse(p: Nothing, gate):
        gate.set_voltage(1)
        raise stop

    with pytest.raises(labrc.RunError) as caught:
        labrc.run(pulse, figure=False)
    assert caught.value.run.status == "failed"
    assert set(caught.value.run.meta["outputs"].values()) == {OFF}


def test_abort_does_not_wait_for_the_end_of_a_pulse():
    def pulses(p: Nothing, gate, clock, recorder, schedule):
        for _ in schedule.each(3):
            gate.set_voltage(2)
            labrc.control_of("run.h5").abort()
            clock.sleep(3600)
            recorder.add("pulses", gate_v=2)

    with pytest.raises(KeyboardInterrupt):
        labrc.run(pulses, out="run.h5", figure=False)
    run = labrc.open("run.h5")
    assert (run.status, run.rows, run.cut_short) == ("aborted", {}, [0])


@pytest.mark.parametrize(("state", "meanwhile"), [("hold", 2), ("ground", 0), ("float", "open")])
def test_a_pause_puts_the_gate_as_asked_and_then_back(state, meanwhile, monkeypatch):
    seen = []
    set_voltage = SimulatedGate.set_voltage
    monkeypatch.setattr(
        SimulatedGate, "set_voltage", lambda s, v: (seen.append(v), set_voltage(s, v))
    )
    monkeypatch.setattr(SimulatedGate, "disconnect", lambda s: seen.append("open"))
    during = []

    def operator(control):
        until(lambda: control.status().paused)
        during.append(seen[-1])
        control.resume()

    def pulses(p: Nothing, gate, clock, schedule):
        for pulse in schedule.each(2):
            if pulse == 0:
                control = labrc.control_of("run.h5")
                control.pause(state)
                threading.Thread(target=operator, args=(control,)).start()
                clock.sleep(60)
                gate.set_voltage(2)
            else:
                return {"after_v": seen[-1], "clock_s": clock.now()}
        return None

    run = labrc.run(pulses, out="run.h5", figure=False)
    assert (during, run.results["after_v"], run.gaps) == ([meanwhile], 2, [1])
    assert list(run["pauses"]["gate"]) == [state]
    assert run["pauses"]["time_s"][0] >= 60


PROTOCOL = """
import labrc
from pathlib import Path

class Items(labrc.Parameters):
    independent: bool

def items(p: Items, gate, recorder, schedule):
    for item in schedule.each(3, independent=p.independent):
        gate.set_voltage(1)
        recorder.add("halves", item=item)
        if item == 1 and not Path("mended").exists():
            raise RuntimeError("a fault")
        recorder.add("halves", item=item)
"""


@pytest.mark.parametrize(
    ("independent", "halves", "cut_short"),
    [(False, [0, 0, 1, 2, 2], [1]), (True, [0, 0, 1, 1, 2, 2], [])],
)
def test_resume_replays_only_what_is_independent(independent, halves, cut_short, tmp_path):
    (tmp_path / "items.py").write_text(PROTOCOL)
    with pytest.raises(labrc.RunError):
        labrc.run("items.py", set={"independent": independent}, out="run.h5", figure=False)
    before = (tmp_path / "run.h5").read_bytes()
    (tmp_path / "mended").touch()
    whole = labrc.resume("run.h5", figure=False)
    assert (list(whole["halves"]["item"]), whole.cut_short) == (halves, cut_short)
    assert (tmp_path / "run.h5").read_bytes() == before


def test_resume_keeps_a_sample_that_has_no_file_and_refuses_another(tmp_path):
    def begin(sample, out):
        with pytest.raises(labrc.RunError):
            labrc.run("items.py", sample=sample, set={"independent": False}, out=out, figure=False)

    (tmp_path / "items.py").write_text(PROTOCOL)
    (tmp_path / "sample.toml").write_text('name = "first"')
    begin(Sample(name="own", limits={"gate_v": 1.5}), "own.h5")
    begin("sample.toml", "filed.h5")
    (tmp_path / "mended").touch()
    (tmp_path / "sample.toml").write_text('name = "second"')
    assert labrc.resume("own.h5", figure=False).meta["rig"]["limits"]["gate_v"] == 1.5
    with pytest.raises(labrc.InputError, match="of sample 'first', and not 'second'"):
        labrc.resume("filed.h5")


@pytest.mark.parametrize("signalled", [False, True])
def test_a_protocol_that_swallows_its_stop_is_made_safe_all_the_same(signalled, monkeypatch):
    events = []
    monkeypatch.setattr(SimulatedGate, "set_voltage", lambda _, volts: events.append(volts))
    monkeypatch.setattr(SimulatedGate, "switch_on", lambda _: None)
    monkeypatch.setattr(SimulatedGate, "make_safe", lambda _: events.append("safe"))

    def stubborn(p: Nothing, gate, clock):
        gate.set_voltage(5)
        with suppress(BaseException):
            signal.raise_signal(signal.SIGINT) if signalled else labrc.control_of("run.h5").abort()
            clock.sleep(1)
        for _ in range(3):
            with suppress(BaseException):
                gate.set_voltage(6)
        events.append("returned")

    with pytest.raises(KeyboardInterrupt):
        labrc.run(stubborn, out="run.h5", figure=False)
    assert events[:3] == [5, "safe", "returned"]


def test_a_trip_cannot_be_caught():
    def stubborn(p: Nothing, gate, clock, recorder):
        for _ in range(50):
            with suppress(Exception):
                gate.set_voltage(5)
                recorder.add("rows", current_a=gate.read_current().current_a)

    leaky = Sample(name="leaky", limits={"gate_current_a": 1e-10})
    with pytest.raises(labrc.RunError, match="compliance") as caught:
        labrc.run(stubborn, rig="emulated", sample=leaky, figure=False)
    assert caught.value.run.rows == {"rows": 4}


def test_a_device_that_outlives_its_run_is_refused():
    kept = []

    def keeping(p: Nothing, gate):
        kept.append(gate)

    labrc.run(keeping, figure=False)
    with pytest.raises(Aborted, match="the run is over"):
        kept[0].set_voltage(1)


def test_a_pause_shifts_only_the_times_after_it():
    def batch(p: Nothing, clock, recorder):
        control, times_s = labrc.control_of("run.h5"), [clock.now()]
        clock.sleep(1)
        control.pause("hold")
        threading.Thread(
            target=lambda: (until(lambda: control.status().paused), control.resume())
        ).start()
        clock.sleep(1)
        recorder.extend("rows", time_s=[*times_s, clock.now()])

    run = labrc.run(batch, out="run.h5", figure=False)
    assert run["rows"]["time_s"] == pytest.approx([0, 2 + run["pauses"]["length_s"][0]])


TIMED = """
import labrc
from pathlib import Path

def timed(p: labrc.Parameters, gate, clock, recorder, schedule):
    if {conditioning}:
        gate.set_voltage(-8)
    for item in schedule.each(4):
        clock.wait_until(0.5 * item)
        gate.set_voltage(1)
        recorder.add("pulses", item=item)
        if item == 1 and labrc.control_of("run.h5"):  # not in the dry run
            raise RuntimeError("a fault")
"""


def failed_in_its_second_pulse(conditioning, **options):
    Path("timed.py").write_text(TIMED.format(conditioning=conditioning))
    with pytest.raises(labrc.RunError):
        labrc.run("timed.py", out="run.h5", figure=False, **options)


def test_resumed_pulses_keep_their_spacing_on_a_bench():
    with served():
        failed_in_its_second_pulse(False, rig=RIG)
        time.sleep(1)
        whole = labrc.resume("run.h5", figure=False)
    gap_s = whole["pauses"]["length_s"][0]
    assert gap_s > 1
    assert (whole["pulses"]["time_s"][2:] - gap_s >= [1.0, 1.5]).all()


def test_a_conditioning_pulse_is_not_played_again():
    failed_in_its_second_pulse(True)
    with pytest.raises(labrc.InputError, match=r"before schedule\.each"):
        labrc.resume("run.h5")
    Path("timed.py").write_text(TIMED.format(conditioning="not schedule.gaps"))
    whole = labrc.resume("run.h5", out="other/whole.h5", figure=False)
    assert whole.meta["peaks"] == {"gate_v": 1}
    assert "if True:" in whole.meta["earlier_recipes"][0]["source"]
    with pytest.raises(labrc.InputError, match="already resumed"):
        labrc.resume("run.h5")
