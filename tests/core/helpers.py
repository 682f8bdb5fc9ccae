import json
import subprocess
import sys
import time
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def command(*arguments):
    return [sys.executable, "-m", "labrc", *map(str, arguments)]


def cli(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, **options)


def cli_json(*arguments):
    done = cli(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    [line] = done.stdout.splitlines()
    return json.loads(line, parse_constant=lambda word: 1 / 0)


def until(condition, patience_s=120, poll_s=0.02):
    deadline_s = time.monotonic() + patience_s
    while not (found := condition()):
        assert time.monotonic() < deadline_s, "still waiting"
        time.sleep(poll_s)
    return found
