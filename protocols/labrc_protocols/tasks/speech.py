"""A folder of spoken digits as sequences of cepstral coefficients."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Literal

import kaldi_native_fbank
import numpy as np
import soundfile
import soxr

from labrc.arrays import Floats
from labrc.errors import InputError

DigitPlace = int | Literal["folder", "word"]

RATE_HZ = 8000
WINDOW_MS = 50
HOP_MS = 12.5
MOST_FILES = 10_000
LONGEST_S = 10.0
_SHORTEST_S = 0.06
_MOST_SAMPLES = 16_000_000
_MOST_TOTAL_S = 5000
_DIGIT_NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_MEL_BANDS = 23
# The first coefficient is the sum of the bands' log powers, over the root of their number.
_PER_DB = math.log(10) / 10 * _MEL_BANDS**0.5
_SILENCE_DB = -39.0
# A level that holds this steadily, for longer than any pause within a word, is the background.
_STEADY_DB, _PAUSE_WINDOWS = 2.0, 24


def read_spoken_digits(
    folder: Path, digit_in: DigitPlace | None = None
) -> tuple[list[Floats], list[str]]:
    """The 13 MFCCs of each WAV in and below `folder`, and its digit."""
    if not folder.is_dir():
        raise InputError(f"data: {folder} is not a folder. Give a folder of WAVs named by digit.")
    paths = []
    for path in folder.rglob("*.[wW][aA][vV]"):
        # macOS leaves a hidden "._" twin beside each file that it copies or zips.
        if not path.name.startswith(".") and path.is_file():
            paths.append(path)
        if len(paths) > MOST_FILES:
            raise InputError(f"{folder} holds over {MOST_FILES:,} WAVs. Give a smaller folder.")
    if not paths:
        raise InputError(
            f"{folder} holds no .wav files. Name each by its digit, as in 7_ann_1.wav."
        )
    paths.sort(key=lambda path: path.as_posix().lower())
    digits = _digits([path.relative_to(folder) for path in paths], digit_in)
    if (total_s := sum(map(_duration_s, paths))) > _MOST_TOTAL_S:
        raise InputError(
            f"{folder} holds {total_s:.0f} s of sound, and at most {_MOST_TOTAL_S} s are allowed."
        )
    # By digit, so that how the files are named or foldered does not change the result.
    named = sorted(zip(digits, paths, strict=True), key=lambda pair: pair[0])
    cepstra = [_read_cepstra(path, path.stat().st_mtime_ns) for _, path in named]
    return cepstra, [digit for digit, _ in named]


def _digits(paths: list[Path], digit_in: DigitPlace | None) -> list[str]:
    """Each file's digit, by the one rule that fits every name. Two that differ are refused."""
    readings = [_readings(path) for path in paths]
    places = Counter(place for reading in readings for place in reading)
    fitting = {
        place: [reading[place] for reading in readings]
        for place, count in places.items()
        if count == len(paths) and digit_in in (None, place)
    }
    if not fitting:
        usual = digit_in or max(places, key=places.__getitem__, default=None)
        odd = next(path for path, found in zip(paths, readings, strict=True) if usual not in found)
        raise InputError(
            f"{odd}: cannot tell its digit. Start every name with it, as in 7_ann_1.wav or "
            "seven-1.wav, or put every file in a folder named for it."
        )
    if len(set(fitting.get("word", ()))) > 1:
        return fitting["word"]
    varying = {place: digits for place, digits in fitting.items() if len(set(digits)) > 1}
    leading = digit_in is None and all(re.match(r"\d", path.name) for path in paths)
    # A leading figure is the digit, unless the names look like SPEAKER_DIGIT_TAKE.
    counts = [len(set(varying.get(place, ()))) for place in (1, 2)]
    spoken_by = counts[0] < counts[1] == 10 and re.match(r"\d\D\d\D+\d", paths[0].stem)
    if 1 in varying and not spoken_by and all(re.match(r"\d(?!\d)", p.name) for p in paths):
        varying = {place: varying[place] for place in (1, "folder") if place in varying}
    if leading and not {1, "folder"} & fitting.keys():
        odd = next(path for path, found in zip(paths, readings, strict=True) if 1 not in found)
        raise InputError(
            f"{odd} does not start with a digit from 0 to 9. Rename it, or if the digit is another "
            f"of each name's numbers, say which, as in --set digit_in={next(iter(fitting))}."
        )
    if len(set(map(tuple, varying.values()))) > 1:
        raise InputError(
            f"In names such as {paths[-1]}, more than one part could be the digit. Say which, with "
            f"{' or '.join(f'--set digit_in={place}' for place in varying)} (1 is a name's first "
            "number)."
        )
    return next(iter((varying or fitting).values()))


def _readings(path: Path) -> dict[DigitPlace, str]:
    """Every place in a file's name that may give its digit, with that digit."""
    numbers: dict[DigitPlace, str] = dict(enumerate(re.findall("[0-9]+", path.stem), start=1))
    if in_folder := re.fullmatch(r"(?:digit\W?_?)?([0-9]+)", path.parent.name.lower()):
        numbers["folder"] = in_folder[1]
    words = set(re.findall("[a-z]+", f"{path.parent.name} {path.stem}".lower())) & set(_DIGIT_NAMES)
    if len(words) == 1:
        numbers["word"] = str(_DIGIT_NAMES.index(words.pop()))
    return {place: str(int(number)) for place, number in numbers.items() if int(number) < 10}


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        with soundfile.SoundFile(path) as file:
            yield file
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path} cannot be read as a WAV: {error.error_string}") from None


def _duration_s(path: Path) -> float:
    """From the header alone, so that one bad file is refused before any is analysed."""
    with _opened(path) as file:
        duration_s, samples = file.frames / file.samplerate, file.frames * file.channels
        if file.samplerate < RATE_HZ / 2:
            raise InputError(f"{path} has {file.samplerate} samples a second: too few for speech.")
        # libsndfile only notes it. A writer that streams leaves a huge length there instead.
        sizes = re.search(r"data\s*: (\d{1,9}) \(should be (\d+)\)", file.extra_info)
        if sizes and int(sizes[1]) > int(sizes[2]) + 8:
            raise InputError(f"{path} is cut short: it has {sizes[2]} of its {sizes[1]} bytes.")
    if not _SHORTEST_S <= duration_s <= LONGEST_S or samples > _MOST_SAMPLES:
        raise InputError(
            f"{path} has {samples:,} samples over {duration_s:.3g} s. A spoken digit may last from "
            f"{_SHORTEST_S:g} to {LONGEST_S:g} s, and have up to {_MOST_SAMPLES:,} samples."
        )
    return float(duration_s)


@lru_cache(MOST_FILES)
def _read_cepstra(path: Path, modified_ns: int) -> Floats:
    """Kept for the next cell of a sweep, unless the file changes."""
    return _cepstra(_sound(path))


def _sound(path: Path) -> Floats:
    """One channel at RATE_HZ, with no offset and a peak of 1."""
    with _opened(path) as file:
        rate_hz, channels = file.samplerate, file.read(always_2d=True)
    if not np.isfinite(channels).all():
        raise InputError(f"{path} has samples that are not finite numbers.")
    # The loudest channel, since a mean would cancel two of opposite polarity.
    sound = channels[:, channels.var(axis=0).argmax()]
    if not np.ptp(sound):
        raise InputError(f"{path} is silent.")
    sound = sound - sound.mean()
    sound /= np.abs(sound).max()
    return sound if rate_hz == RATE_HZ else np.asarray(soxr.resample(sound, rate_hz, RATE_HZ))


def _cepstra(sound: Floats) -> Floats:
    """A row for each window, less the silence at each end. Loudness is relative to its peak."""
    options = kaldi_native_fbank.MfccOptions()
    options.use_energy, options.mel_opts.num_bins = False, _MEL_BANDS
    frames = options.frame_opts
    frames.samp_freq, frames.frame_length_ms, frames.frame_shift_ms = RATE_HZ, WINDOW_MS, HOP_MS
    frames.dither = 0.0
    mfcc = kaldi_native_fbank.OnlineMfcc(options)
    # Kaldi's floors are meant for samples on the scale of 16-bit integers.
    mfcc.accept_waveform(RATE_HZ, (32767 * sound).tolist())
    mfcc.input_finished()
    rows = np.array([mfcc.get_frame(index) for index in range(mfcc.num_frames_ready)], float)
    rows[:, 0] -= rows[:, 0].max()
    return rows[_word(rows[:, 0] / _PER_DB)]


def _word(level_db: Floats) -> slice:
    """The stretch of windows that holds the most sound, without the silence or hiss around it."""
    least_db, floor_db = _SILENCE_DB, np.percentile(level_db, 10)
    steady = np.count_nonzero(np.abs(level_db - floor_db) < _STEADY_DB) > _PAUSE_WINDOWS
    if steady and floor_db < -4 * _STEADY_DB:
        least_db = max(least_db, floor_db + 2 * _STEADY_DB)
    heard = np.flatnonzero(level_db > least_db)
    stretches = np.split(heard, np.flatnonzero(np.diff(heard) > _PAUSE_WINDOWS) + 1)
    word = max(stretches, key=lambda windows: (level_db[windows] - least_db).sum())
    return slice(word[0], word[-1] + 1)
