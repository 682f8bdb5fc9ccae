import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import labrc
from analysis.synthetic import frames, sweep, texture
from labrc.analysis.drift import DriftTracker
from labrc.analysis.kerr import analyse_stack
from labrc.analysis.stacks import Stack, read_stack
from labrc.errors import InputError

FIELD = sweep(6, -6, 6, step=0.2)
DRIFT = (2.6, -4.3)
REGIONS = {"film": (8, 4, 16, 16), "pad": (44, 24, 16, 16), "bare": (8, 46, 12, 12)}


@pytest.fixture(scope="module")
def coercivities():
    values = np.full((64, 80), 1.1)
    values[20:44, 40:64] = 3.1
    values[42:, :24] = np.nan
    return values


@pytest.fixture(scope="module")
def images(coercivities):
    return frames(np.random.default_rng(0), FIELD, coercivities, DRIFT)


def with_bar(images):
    """A black bar below the picture, with white writing that changes."""
    bars = np.zeros((len(images), 8, images.shape[2]), np.uint16)
    bars[:, 2:6, 10:50] = 65535 * (np.random.default_rng(1).random((len(images), 4, 40)) < 0.4)
    return np.concatenate([images, bars], axis=1)


def save_folder(folder, images, names="image{:04d}.png", listed=True):
    lines = ["Field(mT)\tGrayLevel\tFile" if listed else "Field(mT)"]
    for index, (field, image) in enumerate(zip(FIELD, images, strict=True)):
        Image.fromarray(image).save(folder / names.format(index))
        lines.append(f"{field:.3f}" + listed * f" \t 1.0 \t {names.format(index)}")
    (folder / "loop.txt").write_text("\n".join(lines))
    return folder


def in_memory(images):
    return Stack(FIELD, images.__getitem__)


@given(seed=st.integers(0, 999), down=st.floats(-12, 12), right=st.floats(-12, 12))
def test_a_shift_is_found_to_a_fraction_of_a_pixel(seed, down, right):
    rng = np.random.default_rng(seed)
    surface = texture(rng, (96, 128))
    moved = 1.1 * ndimage.shift(surface, (down, right), mode="reflect")
    tracker = DriftTracker(rng.normal(surface, 60))
    assert tracker.shift(rng.normal(moved, 60)) == pytest.approx((down, right), abs=0.15)


@given(seed=st.integers(0, 999))
def test_uneven_light_is_no_landmark(seed):
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:128, :160] / 128
    light = 30000 * (1 + 0.3 * x - 0.4 * (y - 0.5) ** 2)
    assert DriftTracker(rng.normal(light, 100)).shift(rng.normal(light, 100)) is None


def test_regions_drift_and_map_are_recovered(images, coercivities):
    result = analyse_stack(in_memory(with_bar(images)), REGIONS)
    assert (result.top, result.picture.shape) == (0, (64, 80))
    assert result.drift_px == pytest.approx(np.linspace((0, 0), DRIFT, len(FIELD)), abs=0.15)
    loops = {name: region.loop.coercivity for name, region in result.regions.items()}
    assert loops == pytest.approx({"film": 1.1, "pad": 3.1, "bare": None}, abs=0.02)

    assert result.binning == 1
    right = np.isclose(result.coercivity_map, coercivities, atol=0.11, equal_nan=True)
    assert right[result.view.pixels].mean() > 0.97
    assert np.isnan(result.coercivity_map[~result.view.pixels]).all()


def test_a_bar_above_the_picture_is_left_out_too(images):
    result = analyse_stack(in_memory(with_bar(images)[:, ::-1]), {"pad": (44, 32, 16, 16)})
    assert (result.top, len(result.picture)) == (8, 64)
    assert result.regions["pad"].loop.coercivity == pytest.approx(3.1, abs=0.02)


def test_a_dropped_frame_does_not_spoil_the_map(images):
    dropped = images.copy()
    dropped[17] = 0
    assert analyse_stack(in_memory(dropped)).map_deciles == pytest.approx([1.1, 1.1, 3.1], abs=0.11)


def test_noisy_pixels_are_binned_until_they_show_their_switch():
    noisy = frames(np.random.default_rng(0), FIELD, np.full((96, 96), 2.1), noise=600)
    result = analyse_stack(in_memory(noisy))
    assert result.binning > 1
    assert result.map_deciles[1] == pytest.approx(2.1, abs=0.11)
    assert analyse_stack(in_memory(noisy), binning=1).switching < 0.1 < 0.7 < result.switching


def test_the_command_reads_a_microscopes_folder(images, tmp_path, command):
    folder = save_folder(tmp_path, with_bar(images))
    mask = np.zeros((72, 80), np.uint8)
    mask[24:40, 44:60] = 255
    Image.fromarray(mask).save(folder / "mask.png")
    (folder / "notes.txt").write_text("Sample 3, 20 x lens")
    outputs = ("--map", tmp_path / "map.csv", "--plot", tmp_path / "kerr.svg")
    status, (found,), _ = command("kerr", folder, "--region", "a=8,4,16,16", *outputs, "--json")
    assert (status, found["unit"], found["rows"], found["flags"]) == (0, "mT", [0, 64], [])
    assert found["regions"]["a"]["coercivity"] == pytest.approx(1.1, abs=0.02)
    assert found["regions"]["mask"]["coercivity"] == pytest.approx(3.1, abs=0.02)
    assert (found["drift_px"]["y"], found["drift_px"]["x"]) == pytest.approx(DRIFT, abs=0.1)
    assert np.loadtxt(tmp_path / "map.csv", delimiter=",")[32, 52] == pytest.approx(3.1)
    assert "<svg" in (tmp_path / "kerr.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("names", ["frame {}.tif", "{}.png"])
def test_unlisted_frames_go_by_their_numbers(images, tmp_path, names):
    stack = read_stack(save_folder(tmp_path, images, names, listed=False))
    assert np.array_equal([stack.frame(index) for index in range(len(FIELD))], images)


def test_one_tiff_may_hold_all_frames(images, tmp_path):
    first, *rest = map(Image.fromarray, images)
    first.save(tmp_path / "stack.tif", save_all=True, append_images=rest)
    np.savetxt(tmp_path / "fields.csv", FIELD * 10, header="H (Oe)")
    stack = read_stack(tmp_path / "stack.tif")
    assert stack.field == pytest.approx(FIELD)
    assert np.array_equal([stack.frame(index) for index in (70, 3)], images[[70, 3]])


def test_colour_frames_are_read_as_brightness(images, tmp_path):
    grey = (images // 256).astype(np.uint8)
    stack = read_stack(save_folder(tmp_path, np.stack([grey] * 3, axis=-1), "{}.bmp"))
    assert stack.frame(5) == pytest.approx(grey[5])


def test_a_run_gives_the_coercivity_that_it_measured(tmp_path, command):
    run = labrc.run("loop", set={"every_frame": True}, out=tmp_path / "run.h5", figure=False)
    status, (found,), _ = command("kerr", run.file, "--json")
    assert status == 0
    assert found["coercivity"] == pytest.approx(run.results["coercivity_mt"], abs=0.25)


def test_a_run_without_frames_says_how_to_get_them(tmp_path):
    with pytest.raises(InputError, match="every_frame=true"):
        read_stack(labrc.run("loop", out=tmp_path / "run.h5", figure=False).file)


def test_the_real_stack_is_within_its_reference(shared, command):
    status, (found,), _ = command("kerr", shared / "data" / "kerr", "--json")
    assert (status, found["rows"], found["frames"]) == (0, [0, 128], 121)
    assert (found["coercivity"], found["shift"]) == pytest.approx((0.27, -0.01), abs=0.19)
    assert found["map"]["median"] == pytest.approx(0.27, abs=0.19)


def _cut_short(path):
    path.write_bytes(path.read_bytes()[:300])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "lacks 1 of the 121 frames"),
        (lambda path: path.write_text("not an image"), "Cannot read the image"),
        (_cut_short, "Cannot read the image"),
        (lambda path: Image.new("L", (9, 9)).save(path), r"Frame 7 has shape \(9, 9\)"),
        (lambda path: Image.new("1", (10_000, 10_000)).save(path), "past the limit"),
        (lambda path: (path.parent / "loop.txt").unlink(), "no text file that gives the field"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_damaged_folder_is_refused(images, tmp_path, damage, message):
    damage(save_folder(tmp_path, images[:, :24, :24]) / "image0007.png")
    with pytest.raises(InputError, match=message):
        analyse_stack(read_stack(tmp_path))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--region", "pad"], "NAME=X,Y,WIDTH,HEIGHT"),
        (["--region", "a=0,0,4,4", "--region", "a=1,1,4,4"], "Two regions are called 'a'"),
        (["--region", "a=20,0,8,8"], "must lie within the frame"),
        (["--region", "a=0,25,8,4"], "lies in the information bar"),
        (["--bin", "0"], "--bin must be from 1 to 24"),
        (["--map", "map.xlsx"], "must end in one of .csv, .npy"),
    ],
)
def test_bad_options_are_refused(images, tmp_path, command, options, message):
    folder = save_folder(tmp_path, np.pad(images[:, :24, :24], ((0, 0), (0, 8), (0, 0))))
    status, text, messages = command("kerr", folder, *options)
    assert (status, text) == (2, "")
    assert message in messages


def test_frames_may_carry_their_signed_field_in_their_names(tmp_path, images):
    wanted = analyse_stack(read_stack(save_folder(tmp_path, images, listed=False)))
    for index, field in enumerate(FIELD):
        (tmp_path / f"image{index:04d}.png").rename(tmp_path / f"img_{index}_{field:.1f}mT.png")
    found = analyse_stack(read_stack(tmp_path))
    np.testing.assert_array_equal(found.coercivity_map, wanted.coercivity_map)
