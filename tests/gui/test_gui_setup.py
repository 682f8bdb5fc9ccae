"""The set-up view, on the simulator."""

import tomllib
from pathlib import Path

import pytest

import labrc
from gui.gui_driving import SHORT_LOOPS, click, drag, load, place_of, type_in, wait
from labrc.running.control import live_sessions


def connect(window):
    window.show_page("Set-up")
    click(window.setup.connect_button)
    wait(lambda: window.setup.image.frame is not None)
    return window.setup


def do(setup, task, text):
    type_in(setup.inputs[task], text)
    click(setup.buttons[task])
    wait(lambda: not setup.working)
    return setup.outcome.text()


def test_the_hour_before_a_run(window):
    load(window, "loop", f"[parameters.loop]\n{SHORT_LOOPS}")
    setup = connect(window)
    image = setup.image
    assert (setup.gate.value.text(), setup.field.value.text()) == ("off", "off")

    do(setup, "set_exposure", "200 ms")
    wait(lambda: setup.saturation.property("tone") == "error")
    do(setup, "set_exposure", "15 ms")
    wait(lambda: "saturated 0.0%" in setup.saturation.text())
    click(setup.keep_exposure)

    assert image.region == (40, 40, 16, 16)
    drag(image.canvas, *(place_of(image.canvas, image.view, *at) for at in ((46, 46), (43, 48))))
    click(image.save)
    wait(lambda: "region" in window.plan.recipe_toml)
    loop = tomllib.loads(window.plan.recipe_toml)["parameters"]["loop"]
    assert (loop["region"], loop["exposure_s"]) == ([37, 42, 16, 16], 0.015)

    click(setup.loop_button)
    wait(lambda: not setup.working)
    expected = labrc.run("loop", set={"loop": loop}, figure=False).results
    measured_mt = setup.loop.loops[0].result.coercivity
    assert measured_mt == pytest.approx(expected["coercivity_mt"], abs=expected["uncertainty_mt"])

    do(setup, "set_field", "50 Oe")
    do(setup, "set_gate", "2")
    wait(lambda: (setup.field.value.text(), setup.gate.value.text()) == ("5.00 mT", "2.00 V"))
    window.show_page("Runs")
    footer = window.transport
    wait(lambda: footer.gate.isVisible() and footer.gate.value.text() == "2.00 V")
    assert footer.abort.isEnabled()
    assert not footer.pause.isEnabled()
    window.show_page("Set-up")
    assert "past the limit of 20 V" in do(setup, "set_gate", "21")
    assert "past the limit of 40 mT" in do(setup, "degauss", "1 T")
    assert "decimal point" in do(setup, "set_field", "1,5")
    assert (setup.field.value.text(), setup.gate.value.text()) == ("5.00 mT", "2.00 V")

    assert "resistance is 2 GΩ" in do(setup, "check_leakage", "1")
    # Saturated one way, the other way, and degaussed: the last lies between.
    means = []
    for task, text in (("set_field", "25"), ("set_field", "-25"), ("degauss", "25")):
        do(setup, task, text)
        do(setup, "set_field", "0")
        seen = image.frame
        wait(lambda seen=seen: image.frame is not seen)
        means.append(image.frame[32:64, 32:64].mean())
    assert 0.2 < (means[2] - means[1]) / (means[0] - means[1]) < 0.8

    click(setup.loop_button)
    wait(lambda: setup.loop.loops[0].result is None)
    click(setup.zero)
    wait(lambda: setup.outcome.text().startswith("Stopped"))
    wait(lambda: setup.field.value.text() == "0.00 mT")

    click(window.header.outputs_off)
    wait(lambda: not setup.active)
    assert "Confirmed off: gate, field" in setup.state.text()
    assert not live_sessions()
    assert not window.notices.errors


def test_a_leaky_gate_ends_the_check_at_zero(window):
    Path("leaky.toml").write_text('name = "leaky"\n[model]\nleakage_ohm = 4e5\n')
    window.plan.sample.select("leaky.toml")
    load(window, "hold.py")
    setup = connect(window)
    assert "LEAKS: it reached its current limit at 0.5 V" in do(setup, "check_leakage", "1")
    assert setup.leakage.curve(0).xs.max() == 0.5
    wait(lambda: setup.gate.value.text() == "0.00 V")
