import numpy as np
import pytest

from coils.benches import Connected, rotation
from labrc.errors import InputError, InstrumentError, LimitError, TransientError, TripError
from labrc.testing.probe import RING_MT, RotatedProbe
from labrc_instruments.emulation.rig import emulated_slow_rig


def say(supply, *lines):
    """Talk to an emulated supply as another program would, and return its replies."""
    connection = supply.connect()
    for line in lines:
        supply.receive(connection, line, supply.clock.now())
    supply.clock.sleep(0.5)
    supply.advance(supply.clock.now())
    return [reply for _, reply in connection.replies]


def set_points_a(supply):
    return [float(line.split()[1]) for line in supply.heard if line.startswith("CURR ")]


@pytest.fixture
def coil():
    return Connected("field")


@pytest.fixture
def pair():
    return Connected("rotating_field", RotatedProbe, emulated_slow_rig).on()


class TestEmulator:
    def test_the_other_quantity_is_the_limit(self, coil):
        say(coil.bench.supply, "FUNC:MODE CURR", "VOLT 3", "CURRent -5", "OUTP ON")
        assert [*map(float, say(coil.bench.supply, "CURR?", "MEAS:CURR?"))] == [-5, -1.5]

    def test_switching_on_restores_the_set_point(self, coil):
        supply = coil.bench.supply
        say(supply, "FUNC:MODE CURR", "VOLT 20", "CURR 2", "OUTP ON", "OUTP OFF")
        assert float(*say(supply, "MEAS:CURR?")) == pytest.approx(0, abs=1e-6)
        say(supply, "OUTP ON")
        assert float(*say(supply, "MEAS:CURR?")) == pytest.approx(2)

    def test_errors_queue_and_change_nothing(self, coil):
        replies = say(coil.bench.supply, "CURR 13", "CURR nan", "FIELD 1", *["SYST:ERR?"] * 4)
        assert [reply.split(",")[0] for reply in replies] == ["-222", "-120", "-113", "0"]
        assert coil.bench.supply.programmed["CURR"] == 0

    def test_the_coil_lags_by_l_over_r_and_the_read_back_by_more(self, coil):
        supply = coil.bench.supply
        say(supply, "FUNC:MODE CURR", "VOLT 20", "OUTP ON")
        began_s = coil.clock.now()
        [early_a] = say(supply, "CURR 1", "MEAS:CURR?")
        assert supply.current_a(began_s + 0.005) == pytest.approx(1 - 1 / np.e)
        assert float(early_a) < 0.2


class TestSweptField:
    def test_the_calibration_sets_the_current(self):
        coil = Connected("field", gain_mt_per_a=-20, offset_mt=1).on()
        coil.device.set_field(11)
        assert coil.bench.supply.programmed == {"CURR": -0.5, "VOLT": 20}
        assert not coil.bench.supply.autorange
        assert not coil.bench.supply.errors

    @pytest.mark.parametrize("field_mt", [200.1, np.nan])
    def test_a_field_past_the_current_limit_sends_nothing(self, coil, field_mt):
        coil.on().bench.supply.heard.clear()
        with pytest.raises(LimitError):
            coil.device.set_field(field_mt)
        assert not coil.bench.supply.heard

    def test_a_stored_set_point_never_reaches_the_coil(self, coil):
        say(coil.bench.supply, "VOLT 10", "CURR 5")
        coil.on()
        assert [field_mt for _, field_mt in coil.sample.field_mt] == [0]
        assert coil.bench.outputs()["field"] == (0, True)

    def test_a_supply_left_on_in_voltage_mode_is_ramped_down(self, coil):
        say(coil.bench.supply, "VOLT 8", "CURR 10", "OUTP ON")
        coil.device.make_safe()
        fields_mt = [field_mt for _, field_mt in coil.sample.field_mt[1:]]
        assert fields_mt[0] == pytest.approx(100)
        assert np.abs(np.diff(fields_mt)).max() <= 100 * 0.06
        assert coil.bench.outputs()["field"] == (pytest.approx(0, abs=0.01), False)

    def test_a_coil_that_needs_more_voltage_is_refused(self):
        with pytest.raises(InputError, match=r"takes 24 V.*max_voltage_v is 20"):
            Connected("field", resistance_ohm=2, inductance_h=2)

    def test_limits_past_the_rating_are_refused_but_do_not_stop_a_rescue(self, coil):
        coil.on().device.set_field(10)
        with pytest.raises(InstrumentError, match="rated for 36 V and 12 A"):
            coil.reconnect(max_current_a=13)
        coil.reconnect(rescue=True, max_current_a=13)
        coil.device.make_safe()
        assert not coil.bench.supply.output_on

    def test_a_refused_set_point_is_raised(self, coil):
        coil.on().bench.supply.errors.append(-222)
        with pytest.raises(InstrumentError, match=r"refused CURR.*-222"):
            coil.device.set_field(1)

    def test_a_late_reply_answers_no_other_query(self, coil):
        coil.on().device.set_field(10)
        coil.bench.supply.delay_reply(0.7)
        with pytest.raises(TransientError):
            coil.device.read_field()
        coil.device.set_field(-5)
        coil.clock.sleep(0.4)
        assert coil.device.read_field() == pytest.approx(-5, abs=0.01)

    def test_a_set_point_that_is_sent_again_is_logged(self, coil):
        coil.on().bench.supply.delay_reply(0.7)
        coil.device.set_field(1)
        assert coil.bench.supply.programmed["CURR"] == pytest.approx(0.04)
        assert len(coil.log) == 1
        assert "CURR 4.0" in coil.log[0]

    def test_a_slow_link_keeps_its_described_time(self):
        coil = Connected("field", write_s=0.105).on()
        coil.bench.supply.message_s = 0.04
        assert coil.timed(lambda: coil.device.set_field(100)) == pytest.approx(1 + 0.105 + 0.03)

    @pytest.mark.parametrize("rescue", [False, True])
    def test_it_is_ramped_down_soon_after_a_dropped_link(self, coil, rescue):
        coil.on().device.set_field(20)
        coil.bench.supply.drop_link()
        coil.bench.supply.heard.clear()
        if rescue:
            coil.reconnect(rescue=True)
        assert coil.timed(coil.device.make_safe) < 1.2
        assert set_points_a(coil.bench.supply) == pytest.approx([0.6, 0.4, 0.2, 0], abs=0.17)
        assert not coil.bench.supply.output_on

    def test_a_supply_that_cannot_be_reached_is_not_called_safe(self, coil):
        coil.on().device.set_field(20)
        coil.bench.supply.drop_link(60)
        with pytest.raises(InstrumentError, match="Kepco BOP"):
            coil.device.make_safe()


class TestPair:
    def test_each_input_is_read_at_its_end(self, pair):
        asked = rotation([4, 9, 2], frequency_hz=0.4)
        assert pair.device.rotate(asked)["my"] * RING_MT == pytest.approx([4, 9, 2], abs=0.05)
        assert set_points_a(pair.bench.x)[-1] == set_points_a(pair.bench.y)[-1] == 0

    def test_five_hertz_is_refused(self, pair):
        with pytest.raises(LimitError, match="cannot turn at 5 Hz"):
            pair.device.rotate(rotation([4]))

    @pytest.mark.parametrize("axis", ["x", "y"])
    def test_an_open_coil_trips(self, pair, axis):
        pair.bench.emulators[axis].open_circuit()
        with pytest.raises(TripError, match=f"the {axis} coil carries"):
            pair.device.rotate(rotation([6, 6], resets=(), frequency_hz=0.4))

    @pytest.mark.parametrize("frequency_hz", [0.05, 0.2, 0.5])
    def test_healthy_coils_do_not_trip_on_the_largest_jumps(self, pair, frequency_hz):
        asked = rotation([20, 0, 20, 1], resets=(0, 2), quarter_turns=1, frequency_hz=frequency_hz)
        assert len(pair.device.rotate(asked)["my"]) == 4

    @pytest.mark.parametrize("dead", ["x", "y", "meter"])
    @pytest.mark.parametrize("rescue", [False, True])
    def test_one_dead_instrument_leaves_no_other_on(self, pair, dead, rescue):
        pair.device.move_to(np.array([1.0, -2.0]))
        bench = pair.bench
        bench.emulators[dead].drop_link(600)
        if rescue:
            pair.reconnect(rescue=True)
        with pytest.raises(InstrumentError, match="GPIB0"):
            pair.device.make_safe()
        on = {"x": bench.x.output_on, "y": bench.y.output_on, "meter": bench.meter.channels["b"].on}
        assert [name for name in on if on[name]] == [dead]

    def test_two_coils_on_one_supply_are_refused(self):
        coil = {"address": "GPIB::7", "gain_mt_per_a": 1, "max_current_a": 1, "max_voltage_v": 1}
        with pytest.raises(InputError, match="same address"):
            Connected("rotating_field", RotatedProbe, emulated_slow_rig, y=coil)
