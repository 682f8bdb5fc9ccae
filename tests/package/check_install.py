"""Install labrc into an empty environment, and use it from outside the checkout."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[2]

# The real command, with a timer that looks at the window and then closes it.
OPEN_THE_GUI = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from labrc.cli.app import main
from labrc_gui import app

def look():
    print(*[w.windowTitle() for w in QApplication.topLevelWidgets() if w.isVisible()])
    QApplication.exit(0)

def open_window(opening=app.open_window):
    QTimer.singleShot(3000, look)
    return opening()

app.open_window = open_window
sys.argv = ["labrc", "gui", sys.argv[1]]
main()
"""


def check(python, from_git, folder):
    def call(*command):
        print("+", *(str(part).strip().splitlines()[0] for part in command), flush=True)
        env = os.environ | {"QT_QPA_PLATFORM": "offscreen", "LABRC_STATE": str(folder / "state")}
        return subprocess.check_output(command, cwd=folder, env=env, text=True)

    if from_git:
        source = f"git+{ROOT.as_uri()}"
    else:
        call(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", ROOT)
        [source] = (wheel.as_uri() for wheel in (folder / "dist").glob("*.whl"))
    call(python, "-m", "venv", "env")
    scripts = folder / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    call(scripts / "python", "-m", "pip", "install", "--quiet", source)

    def results(recipe, *options):
        run = json.loads(call(scripts / "labrc", "run", recipe, *options, "--json"))
        assert run["status"] == "complete", run
        assert (folder / run["file"]).with_suffix(".png").is_file()
        return run["results"]

    assert results("mi-waveforms", "--out", "waveforms.h5")["cv_accuracy"] > 0.9
    assert results("ring-metrics")["kr"] > 1
    assert "labrc" in call(scripts / "python", "-c", OPEN_THE_GUI, "waveforms.h5")
    call(scripts / "python", "-m", "pip", "install", "--quiet", f"labrc[all] @ {source}")
    assert results("loop", "--rig", "emulated")["coercivity_mt"] > 0
    print("The installed package works.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="the Python to install into")
    parser.add_argument("--git", action="store_true", help="install the last commit, not a wheel")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        check(options.python, options.git, Path(scratch))
