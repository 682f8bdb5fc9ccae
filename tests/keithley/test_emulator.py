"""The emulator against the reference manual, with no driver in between."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyvisa import VisaIOError

from keithley.wired import A_OHM, Wired


def codes(wired):
    return [code for code, _ in wired.meter.errors.entries]


@pytest.mark.parametrize(
    ("line", "reply"),
    [
        ("print(142)", "1.42000e+02"),
        ("print(1, true, nil, 'a#%')", "1.00000e+00\ttrue\tnil\ta#%"),
        ("format.asciiprecision=3 print(math.mod(7, 4))", "3.00e+00"),
        ("print(smua.source.limiti, smua.source.offlimiti)", "1.00000e-01\t1.00000e-03"),
        ("smua.measure.rangei=3e-9 print(smua.measure.rangei)", "1.00000e-08"),
        ("smua.source.rangev=5 print(smua.source.autorangev)", "0.00000e+00"),
        ("smua.source.output=2 print(smua.source.output)", "0.00000e+00"),
        ("smua.source.limiti=1e-9 smua.source.highc=1 print(smua.source.limiti)", "1.00000e-06"),
        (
            "smua.source.levelv=2 smua.source.output=1 print(smua.measure.iv())",
            "2.00000e-07\t2.00000e+00",
        ),
        ("print(os, io, python, require, string.match, select)", "\t".join(["nil"] * 6)),
        ("*opc?", "1"),
    ],
)
def test_replies(wired, line, reply):
    assert wired.terminal().query(line) == reply
    assert not codes(wired)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (":SOUR:VOLT 1", -285),
        ("print(#{1})", -285),
        ("print(7 % 4)", -285),
        ("SMUA.source.levelv=1", -286),
        ("smua.source.levelv=nan", -286),
        ("smua.source.compliance=true", -286),
        ("smua.source.limiti=0", 1102),
        ("smua.source.levelv=500", 1101),
        ("smua.source.rangev=2 smua.source.levelv=5 smua.source.output=1", 5005),
        ("smua.source.limiti=1 smua.source.levelv=100 smua.source.output=1", 5007),
        ("smua.measure.i(smua.nvbuffer1) smua.nvbuffer1.appendmode=1", 5032),
        ("smua.trigger.source.action=1 smua.trigger.initiate()", 5059),
        ("x=1 " * 250, -363),
        ("s='x' while true do s=s..s end", -225),
    ],
)
def test_errors_are_queued_and_nothing_is_sent(wired, line, code):
    terminal = wired.terminal()
    terminal.write(line)
    with pytest.raises(VisaIOError):
        terminal.read()
    assert codes(wired) == [code]
    assert not wired.a.on


def test_a_script_goes_on_after_a_refused_limit_but_not_after_a_runtime_error(wired):
    wired.terminal().write("smua.source.limiti=0 smua.source.output=1 oops() smub.source.output=1")
    assert (wired.a.on, wired.a.settings["source.limiti"], wired.b.on) == (True, 0.1, False)


def test_queries_wait_behind_a_script_until_abort(wired):
    terminal = wired.terminal()
    for line in ("loadscript slow", "delay(100)", "smua.source.output=1", "endscript", "slow()"):
        terminal.write(line)
    with pytest.raises(VisaIOError):
        terminal.query("print(1)")
    terminal.write("abort")
    assert terminal.query("print('free')") == "free"
    wired.wait(200)
    assert not wired.a.on


def test_a_count_of_zero_sweeps_for_ever_and_the_list_wraps(wired):
    terminal = wired.terminal()
    terminal.write(
        "local t=smua.trigger t.source.listv({1,2}) t.source.action=1 t.count=0 "
        "t.measure.i(smua.nvbuffer1) t.measure.action=1 smua.measure.rangei=1e-6 "
        "smua.source.output=1 t.initiate()"
    )
    wired.wait(1)
    assert float(terminal.query("print(status.operation.sweeping.condition)")) == 2
    terminal.write("smua.abort()")
    readings = terminal.query_ascii_values("printbuffer(1, 3, smua.nvbuffer1.readings)")
    assert readings == pytest.approx([1 / A_OHM, 2 / A_OHM, 1 / A_OHM])
    assert wired.a.on


def test_a_dead_connection_s_reply_keeps_its_place_in_line(wired):
    with wired.terminal() as dead:
        dead.write("delay(0.1) print('old')")
    terminal = wired.terminal()
    terminal.write("print('new')")
    assert [terminal.read(), terminal.read()] == ["old", "new"]


_VOCABULARY = """smua smub.source.levelv smua.measure.i smua.nvbuffer1 smua.makebuffer printbuffer
    printnumber print delay pcall reset smua.trigger.source.listv smua.trigger.source.linearv
    errorqueue.next smua.trigger.initiate trigger.timer[1] format.data nil true 0 1 -1 2.5 1e308 0/0
    'a' {} {1,'b'}"""
_WORDS = st.sampled_from(_VOCABULARY.split())
_STATEMENTS = st.builds("{}={}".format, _WORDS, _WORDS) | st.builds(
    lambda name, arguments: f"{name}({','.join(arguments)})", _WORDS, st.lists(_WORDS, max_size=3)
)


@given(st.lists(_STATEMENTS | st.text(st.characters(codec="ascii", exclude_characters="\n"))))
def test_no_mistaken_message_stops_it(lines):
    with Wired() as wired:
        terminal = wired.terminal()
        for line in lines:
            terminal.write(line)
            wired.wait(1)
            terminal.write("abort")
        terminal.clear()
        assert "2636B" in terminal.query("*IDN?")


def test_a_script_that_python_raised_in_is_never_collected(wired):
    """The exception holds the table, and lupa would crash on freeing that without its script."""
    terminal = wired.terminal()
    terminal.write('local ballast=string.rep("x", 2^20) smua.source.levelv={}')
    assert codes(wired) == [-286]
    assert float(terminal.query("collectgarbage() collectgarbage() print(gcinfo())")) > 1024
