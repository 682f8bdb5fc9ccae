"""The manual's commands and snippets, run page by page in an empty folder.

A block after `<!-- not run -->` is left out. One whose first line is `# NAME.ext` is that file.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"(<!-- not run -->\s*)?^```(\w*)\n(.*?)^```$", re.M | re.S)
_FILE = re.compile(r"# ([\w./-]+\.(?:toml|py|csv))\n")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def script_of(page):
    """One Python program that takes the page's steps in order."""
    lines = ["import pathlib as _pathlib, subprocess as _subprocess"]
    for skipped, language, text in _BLOCK.findall(page.read_text(encoding="utf-8")):
        if skipped:
            continue
        if file := _FILE.match(text):
            lines.append(f"_pathlib.Path({file[1]!r}).write_text({text[file.end() :]!r}, 'utf-8')")
        elif language == "sh":
            lines.append(f"_subprocess.run(['bash', '-euxc', {text!r}], check=True)")
        elif language == "python":
            lines.append(text)
    return "\n".join(lines) if lines[1:] else None


@pytest.mark.skipif(not shutil.which("bash"), reason="the commands are written for bash")
@pytest.mark.parametrize("page", [*filter(script_of, PAGES)], ids=lambda page: page.stem)
def test_the_page_runs(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "page.py").write_text(script_of(page), encoding="utf-8")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, "page.py"],
        cwd=tmp_path,
        env=os.environ | {"PATH": path, "MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]


def anchors(page):
    prose = _BLOCK.sub("", page.read_text(encoding="utf-8"))
    headings = re.findall(r"^#+ (.+)$", prose, re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_its_links_lead_somewhere(page):
    prose = _BLOCK.sub("", page.read_text(encoding="utf-8"))
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
