"""Redraws the manual's images, by running the commands that its pages show on the sample data.

    python docs/make_images.py [IMAGE.png ...]

It needs bash, as the tests of those commands do.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from PIL import Image

DOCS = Path(__file__).resolve().parent
WIDTH = 1040  # Pixels: a little more than a page of the manual is wide.
COLOURS = 96  # Enough for lines and bands, at a third of the file's size.


class Source(NamedTuple):
    page: str
    written_as: str
    """The file that a command on the page writes."""
    shown: float = 1.0
    """The share of its height that is kept, from the top."""


IMAGES = {
    "fit.png": Source("plots.md", "summer.png"),
    "belt.png": Source("tutorials/rig-to-tir.md", "belt.png", shown=0.513),
    "lap.png": Source("tutorials/skidpad.md", "lap.png"),
    "track.png": Source("tutorials/log-to-tyres.md", "track.png", shown=0.508),
    "check.png": Source("tutorials/fem-to-launch.md", "check.png"),
    "family.png": Source("tutorials/controller.md", "family.png"),
    "winter.png": Source("tutorials/winter-stops.md", "winter.png"),
    "gg.png": Source("vehicle.md", "gg.png"),
    "autocross.png": Source("lap.md", "autocross.png"),
}


def draw(source: Source, folder: Path) -> Path:
    """Run a page's commands in an empty folder, until they have written the picture."""
    shutil.copytree(DOCS.parent / "sample_data", folder / "sample_data")
    env = os.environ | {"FITTER_DB": str(folder / "fitter.db")}
    text = (DOCS / source.page).read_text("utf-8")
    for commands in re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S):
        subprocess.run(["bash", "-ec", commands], cwd=folder, env=env, check=True)
        if (picture := folder / source.written_as).exists():
            return picture
    raise SystemExit(f"No command in {source.page} writes {source.written_as}.")


def shrink(picture: Path, shown: float, target: Path) -> None:
    with Image.open(picture) as whole:
        image = whole.convert("RGB").crop((0, 0, whole.width, round(whole.height * shown)))
    image.thumbnail((WIDTH, image.height), Image.Resampling.LANCZOS)
    image.quantize(COLOURS, Image.Quantize.FASTOCTREE).save(target, optimize=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or IMAGES:
        with tempfile.TemporaryDirectory() as folder:
            shrink(draw(IMAGES[name], Path(folder)), IMAGES[name].shown, DOCS / "images" / name)
