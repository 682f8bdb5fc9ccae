import json
import sys

import pytest

from labrc.cli.app import main


@pytest.fixture
def write(tmp_path):
    def write(text, name="loop.txt"):
        path = tmp_path / name
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `labrc` in this process, for its status, output and messages. JSON is parsed."""

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["labrc", *map(str, arguments)])
        monkeypatch.setattr("warnings.showwarning", None)  # main replaces it
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        if "--json" in arguments:
            out = [json.loads(line) for line in out.splitlines()]
        return ended.value.code, out, err

    return command
