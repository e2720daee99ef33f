"""The manual: its examples run, its links lead somewhere, and its references are complete."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from docs import make_reference

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.stem)
def test_examples_run_in_order(page, samples, tmp_path):
    shutil.copytree(samples, tmp_path / "sample_data")
    env = {name: value for name, value in os.environ.items() if name != "FITTER_DB"}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    for language, code in examples(page):
        command = [*_RUNNERS[language], code]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stderr}"


def test_the_readme_shows_what_its_first_command_prints(cli, samples):
    (shown,) = re.findall(r"^```console\n(.*?)^```", PAGES[0].read_text("utf-8"), re.M | re.S)
    printed = " ".join(cli("fit", samples / "rig_sweeps.csv").stdout.split())
    for passage in shown.split("...\n"):
        assert " ".join(passage.split()) in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("path", make_reference.FILES, ids=lambda path: path.name)
def test_what_is_generated_is_current(path):
    assert path.read_text("utf-8") == make_reference.FILES[path](), "python docs/make_reference.py"
