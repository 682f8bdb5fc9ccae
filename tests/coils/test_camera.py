import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest

from coils.benches import Connected, Trial, logged
from labrc.bench.capabilities import Region
from labrc.bench.clock import RealClock
from labrc.bench.limits import Limits
from labrc.bench.rig import Wiring
from labrc.bench.rig_file import load_driver
from labrc.errors import InputError, InstrumentError, LimitError, TransientError

DEMO = {
    "driver": "micro-manager",
    "adapter": "DemoCamera",
    "device": "DCam",
    "sensor_px": [512, 512],
    "bit_depth": 12,
    "exposure_s": "2 ms",
    "properties": {"PixelType": "16bit", "BitDepth": 12},
}


@pytest.fixture
def demo():
    """Connects Micro-Manager's own demo adapter."""
    pytest.importorskip("mm_test_adapters")
    with ExitStack() as closing:

        def connect(**changes):
            table = {key: value for key, value in (DEMO | changes).items() if value is not None}
            wiring = Wiring(RealClock(), Limits(), on_close=closing)
            return load_driver("camera", table, "rig").connect("camera", wiring)

        yield connect


def showing_the_field(bench):
    """Make the camera write the coil's true field into its pixels."""

    def image(time_s, exposure_s, shape, region):
        counts = round(2000 + 50 * bench.stage.field_mt(time_s))
        return np.full((region.height, region.width), counts, np.uint16)

    bench.stage.image = image


def assert_frames_show_their_steps(run):
    frames = run["frames"]
    assert len(frames["field_mt"]) == 20
    shown_mt = (np.asarray(frames["frame"]).mean(axis=(1, 2)) - 2000) / 50
    assert shown_mt == pytest.approx(frames["field_mt"], abs=0.03)


def test_report_25_every_saved_frame_shows_its_own_step():
    trial = Trial("magneto-ionic", showing_the_field)
    assert_frames_show_their_steps(trial.run("loop", every_frame=True, **{"loop.steps": 20}))


def test_report_25_queued_frames_are_never_returned():
    camera = Connected("camera")
    core = camera.device.core
    core.startSequenceAcquisition(3, 0, True)
    while core.isSequenceRunning():
        pass
    camera.sample.brightness = 2000
    assert core.getRemainingImageCount() == 3
    assert camera.device.snap()[0, 0] == 2000


def test_report_26_a_lost_frame_is_reported_and_shifts_no_other():
    def fault(bench):
        showing_the_field(bench)
        bench.camera.lose_frames(2)

    run = Trial("magneto-ionic", fault).run("loop", every_frame=True, **{"loop.steps": 20})
    assert len(logged(run, "a frame was lost")) == 2
    assert_frames_show_their_steps(run)


def test_report_26_an_overflowed_buffer_gives_no_old_frame(demo):
    camera = demo(properties=DEMO["properties"] | {"Mode": "Noise"})
    core = camera.core
    core.setCircularBufferMemoryFootprint(2)
    camera.snap()
    core.startSequenceAcquisition(30, 0, True)
    while core.isSequenceRunning():
        pass
    assert core.isBufferOverflowed()
    image = camera.snap()
    queued = [core.popNextImage() for _ in range(core.getRemainingImageCount())]
    assert queued
    assert not any(np.array_equal(image, old) for old in queued)


def test_a_failed_snap_is_not_answered_with_the_previous_image():
    camera = Connected("camera")
    camera.device.snap()
    camera.bench.camera.lose_frames()
    with pytest.raises(TransientError, match="a frame was lost"):
        camera.device.snap()


@pytest.mark.parametrize("region_first", [False, True])
def test_report_27_binning_and_a_region_in_either_order(demo, region_first, tmp_path):
    lines = ["Device,Cam,DemoCamera,DCam", "Property,Core,Initialize,1", "Property,Core,Camera,Cam"]
    (tmp_path / "demo.cfg").write_text("\n".join(lines) + "\n")
    camera = demo(config="demo.cfg", adapter=None, device=None, binning=1 if region_first else 2)
    if region_first:
        camera.snap(Region(100, 100, 64, 32))
        settings = load_driver("camera", DEMO | {"binning": 2}, "rig")
        camera = type(camera)(camera.core, settings, settings.describe("camera", Limits()))
    assert camera.snap().shape == (256, 256)
    image, core = camera.snap(Region(50, 40, 32, 16)), camera.core
    assert image.shape == (16, 32) == (core.getImageHeight(), core.getImageWidth())
    assert camera.snapshot()["region"] == [50, 40, 32, 16]
    assert camera.snapshot()["properties"]["Binning"] == "2"


def test_the_demo_camera_gives_its_full_depth_and_exposure(demo):
    camera = demo()
    camera.set_exposure(0.05)
    image = camera.snap()
    assert image.dtype == np.uint16
    assert 255 < image.max() <= 4095
    assert camera.snapshot()["exposure_s"] == 0.05
    assert camera.snapshot()["identity"] == "DCam (DemoCamera)"


def test_averaging_lowers_the_noise_and_keeps_the_level(demo):
    noisy = DEMO["properties"] | {"Mode": "Noise"}
    one, nine = (demo(properties=noisy, averages=n).snap(Region(0, 0, 64, 64)) for n in (1, 9))
    assert nine.mean() == pytest.approx(one.mean(), rel=0.02)
    assert nine.std() == pytest.approx(one.std() / 3, rel=0.2)


def test_a_region_past_the_sensor_is_refused(demo):
    with pytest.raises(LimitError, match="512 × 512"):
        demo().snap(Region(500, 0, 20, 20))


@pytest.mark.parametrize(
    ("changes", "remedy"),
    [
        ({"properties": {}}, "it gives 8 bits"),
        ({"properties": {"PixelType": "32bitRGB"}}, "not grey"),
        ({"properties": {"Gian": 1}}, "cannot set Gian"),
        ({"sensor_px": [1024, 512]}, "Correct sensor_px"),
        ({"binning": 3}, "cannot bin by 3"),
        ({"exposure_s": 1000}, "Change exposure_s"),
        ({"adapter": "NoSuchAdapter"}, "mmcore install"),
        ({"device": "NoSuchCamera"}, "Check the name"),
        ({"device": "DWheel"}, "Check the name"),
        ({"config": "none.cfg", "adapter": None, "device": None}, "cannot open"),
    ],
)
def test_a_camera_that_differs_from_the_rig_file_gives_one_line(demo, changes, remedy):
    with pytest.raises(InstrumentError, match=remedy) as caught:
        demo(**changes)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("changes", [{"config": "a.cfg"}, {"adapter": None}, {"device": None}])
def test_a_camera_is_named_in_one_way(demo, changes):
    with pytest.raises(InputError, match="either config, or both"):
        demo(**changes)


def test_connecting_leaves_the_debug_log_off_and_python_able_to_exit():
    script = (
        "import logging; from labrc.bench.setup import mount;"
        "from labrc.running.rescue import check_rig;"
        "check_rig(mount('emulated', 'ringsim')); print(logging.root.level)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "30"
