import gzip
import struct

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from labrc.errors import InputError
from labrc_protocols.tasks.images import blurred, read_digits
from labrc_protocols.tasks.speech import read_spoken_digits
from labrc_protocols.tasks.tables import read_sequences
from reservoir.toys import write_shapes

IMAGES = np.random.default_rng(0).integers(0, 256, (12, 5, 7), np.uint8)
LABELS = (np.arange(12) % 2).astype(np.uint8)


def idx(array, shape=None):
    shape = shape or array.shape
    return struct.pack(f">4B{len(shape)}I", 0, 0, 8, len(shape), *shape) + array.tobytes()


def write_idx(folder, images=None, labels=None):
    (folder / "train-images-idx3-ubyte").write_bytes(idx(IMAGES) if images is None else images)
    (folder / "train-labels-idx1-ubyte.gz").write_bytes(gzip.compress(labels or idx(LABELS)))
    return folder


def vowel(pitch_hz, rate_hz=8000):
    time_s = np.arange(2400) / 8000
    sound = sum(np.sin(2 * np.pi * pitch_hz * n * time_s) / n for n in range(1, 12))
    sound = (sound + np.random.default_rng(0).normal(0, 0.3, 2400)) * np.hanning(2400) / 5
    return soxr.resample(sound, 8000, rate_hz)


def write_wavs(folder, names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        soundfile.write(folder / name, vowel(150), 8000, format="WAV")
    return folder


def test_idx_images_are_read_column_by_column(tmp_path):
    for path in (write_idx(tmp_path), tmp_path / "train-images-idx3-ubyte"):
        images, labels = read_digits(path, skip=1, count=3)
        assert labels == list("000111")
        assert images[0] == pytest.approx(IMAGES[2].T / 255)


def test_a_blur_stays_within_its_column():
    image = np.zeros((1, 5, 21))
    image[0, 2, 10] = 1
    spread = blurred(image, 2)[0]
    assert spread.sum(axis=1) == pytest.approx([0, 0, 1, 0, 0], abs=0.01)
    assert spread[2] @ (np.arange(21) - 10) ** 2 == pytest.approx(4, rel=0.05)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"images": b""}, "not an IDX"),
        ({"images": idx(IMAGES)[:-9]}, "cut short"),
        ({"images": idx(IMAGES, (12, 5, 6))}, "more bytes"),
        ({"images": idx(IMAGES, (2**32 - 1, 28, 28))}, "are allowed"),
        ({"labels": idx(LABELS[:5])}, "5 labels"),
    ],
)
def test_bad_idx_files_are_refused(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        read_digits(write_idx(tmp_path, **files), 0, 5)


@pytest.mark.parametrize(
    "pattern",
    [
        "{n}_ann_{take}.wav",
        "{word}-{take}.WAV",
        "Ann {word} {take}.wav",
        "{n}/take1{take}.wav",
        "{word}/0a7c_nohash_{take}.wav",
        "4{take}/{n}_4{take}_0.wav",
        "ann_{n}_1{take}.wav",
    ],
)
def test_the_digit_is_found_in_the_names_that_people_use(tmp_path, pattern):
    digits = {3: "three", 7: "seven"}
    names = [pattern.format(n=n, word=digits[n], take=take) for n in digits for take in (0, 1)]
    (tmp_path / "._3_ann_0.wav").write_bytes(b"a macOS twin")
    assert read_spoken_digits(write_wavs(tmp_path, names))[1] == list("3377")


def test_ambiguous_names_are_refused_until_the_digit_is_pointed_out(tmp_path):
    write_wavs(tmp_path, [f"ann_{n}_{take}.wav" for n in (3, 7) for take in (0, 1)])
    with pytest.raises(InputError, match="digit_in=1 or --set digit_in=2"):
        read_spoken_digits(tmp_path)
    assert read_spoken_digits(tmp_path, 1)[1] == list("3377")


def test_a_stray_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"noise\.wav: cannot tell"):
        read_spoken_digits(write_wavs(tmp_path, ["1_a.wav", "2_a.wav", "noise.wav"]))


def test_rate_channels_volume_and_silence_hardly_change_the_cepstra(tmp_path):
    soundfile.write(tmp_path / "1_plain.wav", vowel(150), 8000)
    padded = np.pad(vowel(150, 44_100), 22_050)
    soundfile.write(tmp_path / "2_studio.wav", 0.1 * np.c_[padded, -padded], 44_100, "PCM_24")
    soundfile.write(tmp_path / "3_other.wav", vowel(290), 8000)
    plain, studio, other = (rows.mean(axis=0) for rows in read_spoken_digits(tmp_path)[0])
    assert len(plain) == 13
    assert np.linalg.norm(studio - plain) < 0.25 * np.linalg.norm(other - plain)


@pytest.mark.parametrize(
    ("sound", "rate_hz", "cause"),
    [
        (np.zeros(800), 8000, "silent"),
        (np.zeros(0), 8000, "may last"),
        (np.ones(90_000), 8000, "may last"),
        (np.ones(5), 1, "too few"),
        (np.full(800, np.nan), 8000, "not finite"),
    ],
)
def test_unusable_sound_is_refused(tmp_path, sound, rate_hz, cause):
    soundfile.write(tmp_path / "1.wav", sound, rate_hz, "FLOAT")
    with pytest.raises(InputError, match=rf"1\.wav.*{cause}"):
        read_spoken_digits(tmp_path)


@given(st.integers(0, 43), st.binary(min_size=1, max_size=4))
def test_a_damaged_wav_header_is_read_or_refused(tmp_path_factory, place, damage):
    folder = write_wavs(tmp_path_factory.mktemp("wav"), ["1.wav"])
    with (folder / "1.wav").open("r+b") as file:
        file.seek(place)
        file.write(damage)
    try:
        [rows], _ = read_spoken_digits(folder)
    except InputError as error:
        assert "1.wav" in str(error)
    else:
        assert len(rows) and np.isfinite(rows).all()


def read(path):
    return read_sequences(path, 0, np.random.default_rng(0))


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_sequences(tmp_path):
    clean = write_shapes(tmp_path / "clean.csv", count=8)
    lines = clean.read_text().upper().replace(",", ";").replace(".", ",").splitlines()
    (tmp_path / "saved.csv").write_text("\ufeffMy shapes\n\n" + "\r\n".join(lines), "utf-8")
    ours, theirs = read(clean), read(tmp_path / "saved.csv")
    assert np.array_equal(ours.values, theirs.values)
    assert ours.notes["label"].tolist() == theirs.notes["label"].tolist()


def test_one_sequence_to_a_row_may_end_early(tmp_path):
    (tmp_path / "rows.csv").write_text("label,x1,x2,x3\n" + "a,1,2,3\nb,4,5,\n" * 3)
    inputs = read(tmp_path / "rows.csv")
    assert inputs.values[inputs.notes["label"] == "b", 0].tolist() == [4, 5] * 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,2\n3,4\n", "needs a column 'label' or 'target'"),
        ("sequence,label,x\n1,a,1\n1,b,2\n", "line 2 needs one label"),
        ("sequence,label,x,y\n1,a,1,1\n1,a,,1\n1,a,3,1\n", "line 3.*no finite value"),
        ("x,target\n1,2\n3,4\n", "10 are needed"),
        ("x,target\n" + "1e200,2\n-1e200,4\n" * 9, "line 2.*no finite value"),
    ],
)
def test_bad_tables_are_refused_with_their_cause(tmp_path, text, cause):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "bad.csv")


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([f"{speaker}_{digit}_0.wav" for speaker in (1, 2) for digit in range(10)], "digit_in=2"),
        ([f"{digit}_ann_{take}.wav" for digit in (9, 10) for take in (0, 1)], "10_ann_0.wav"),
    ],
)
def test_a_speaker_or_a_take_is_not_taken_for_the_digit(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        read_spoken_digits(write_wavs(tmp_path, names))


def test_a_few_digits_may_have_many_takes(tmp_path):
    names = [f"{digit}_{take}.wav" for digit in (3, 4) for take in range(10)]
    assert set(read_spoken_digits(write_wavs(tmp_path, names))[1]) == {"3", "4"}


@pytest.mark.parametrize("hiss", [1e-3, 1e-2])
def test_hiss_around_a_word_is_cut(tmp_path, hiss):
    padded = np.pad(vowel(150), 6000)
    noise = np.random.default_rng(1).normal(0, hiss, len(padded))
    soundfile.write(tmp_path / "1.wav", padded + noise, 8000)
    (bare, noisy), _ = read_spoken_digits(write_wavs(tmp_path, ["0.wav"]))
    assert len(noisy) == pytest.approx(len(bare), abs=4)


def test_a_wav_that_is_cut_short_is_refused(tmp_path):
    path = write_wavs(tmp_path, ["0.wav"]) / "0.wav"
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match="cut short"):
        read_spoken_digits(tmp_path)


def test_bookkeeping_is_never_an_input(tmp_path):
    def inputs(heading):
        rng = np.random.default_rng(0)
        rows = [f"{n},{n // 4},{n % 4},{n / 10},{n // 24},{rng.normal()}" for n in range(48)]
        (tmp_path / "t.csv").write_text("\n".join([heading, *rows]))
        return read_sequences(tmp_path / "t.csv", 0, rng)

    assert inputs(",sample,step,time_s,label,x").names == ("x",)
    with pytest.raises(InputError, match="'clock' only ever rises"):
        inputs(",sample,step,clock,label,x")
