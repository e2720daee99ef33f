"""The manual: its examples run, its links lead somewhere, and its references are complete."""

import os
import re
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from docs import make_reference

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_DECIMAL = r"\d+\.\d+"
_RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def examples(page):
    return re.findall(r"^```(sh|python|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def shows(printed, passage):
    """Tell whether an output has a passage. Another processor may round a last digit otherwise."""
    parts = re.split(f"({_DECIMAL})", " ".join(passage.split()))
    pattern = f"({_DECIMAL})".join(map(re.escape, parts[::2]))
    return any(
        all(
            abs(Decimal(own) - shown) <= Decimal(1).scaleb(shown.as_tuple().exponent)
            for own, shown in zip(found.groups(), map(Decimal, parts[1::2]), strict=True)
        )
        for found in re.finditer(f"(?={pattern})", " ".join(printed.split()))
    )


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.stem)
def test_examples_run_in_order(page, samples, tmp_path):
    shutil.copytree(samples, tmp_path / "sample_data")
    env = {name: value for name, value in os.environ.items() if name != "FITTER_DB"}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    printed, stale = "", []
    for language, code in examples(page):
        if language == "console":
            stale += [(x, printed) for x in code.split("...\n") if not shows(printed, x)]
            continue
        command = [*_RUNNERS[language], code]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stderr}"
        printed = done.stdout + done.stderr
    assert not stale, "\n".join(f"The page has:\n{x}\nThe output is:\n{out}" for x, out in stale)


def test_shown_output_may_differ_only_in_its_last_digits():
    assert shows("Peak   1.114 at 0.13\nMore", "Peak 1.113 at 0.13")
    assert not shows("Peak 1.116 at 0.13", "Peak 1.113 at 0.13")
    assert not shows("Top 1.113 at 0.13", "Peak 1.113 at 0.13")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("path", make_reference.FILES, ids=lambda path: path.name)
def test_what_is_generated_is_current(path):
    assert path.read_text("utf-8") == make_reference.FILES[path](), "python docs/make_reference.py"
