"""A matplotlib figure that needs no pyplot, keeps its own style and is safe in threads."""

import io
import logging
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

from fitter.report.drawing import draw_sheets
from fitter.report.sheet import INK, Sheet

log = logging.getLogger("fitter")
_FONT_LOG = logging.getLogger(font_manager.__name__)

DPI = 130
_FONT = "DejaVu Sans"  # Shipped with matplotlib. It has Greek and Cyrillic.
_STYLE: dict[Any, Any] = {
    **{name: value for name, value in mpl.rcParamsDefault.items() if "backend" not in name},
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.title_fontsize"), 8),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 0),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "axes.formatter.useoffset"), False),
    "font.size": 9,
    "axes.labelsize": 8.5,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.edgecolor": "#aab2bb",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e0e4e8",
    "grid.linewidth": 0.6,
    "legend.fontsize": 8,
    "legend.edgecolor": "none",
    "legend.labelspacing": 0.3,
    "legend.columnspacing": 1.4,
    "lines.solid_capstyle": "butt",
    "text.parse_math": False,  # A `$` in a name is a dollar.
    "svg.fonttype": "none",  # Text stays text, so the viewer's fonts show any script.
    "svg.hashsalt": "fitter",
    "pdf.fonttype": 42,
}
_NO_DATE: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
# Matplotlib's settings, like Python's warning filters, are shared by the whole process.
_LOCK = threading.RLock()


class Picture(Figure):
    """A `Figure` that shows in a notebook."""

    _fonts: Sequence[str] = (_FONT,)
    _lacking = ""

    @classmethod
    def of(cls, sheets: Sequence[Sheet], headings: bool = True) -> "Picture":
        fonts, lacking = _fonts_for(sheets)
        with _styled(fonts):
            picture = cls(dpi=DPI)
            picture._fonts, picture._lacking = fonts, lacking
            draw_sheets(picture, sheets, headings)
        return picture

    def draw(self, renderer: RendererBase) -> None:
        with _styled(self._fonts):  # Ticks are made while drawing.
            super().draw(renderer)

    def savefig(self, *args: Any, **options: Any) -> None:
        with _styled(self._fonts):  # A PDF embeds its fonts after the drawing.
            super().savefig(*args, **options)

    def to_bytes(self, format: str) -> bytes:
        """Return the picture as `png`, `svg` or `pdf`. Equal pictures give equal bytes."""
        if self._lacking and format != "svg":
            log.warning(
                f"Warning: no installed font has {self._lacking[:12]}, so the picture shows boxes "
                "there. Write SVG, or install a font for that script, such as Noto Sans."
            )
        stream = io.BytesIO()
        self.savefig(stream, format=format, dpi=DPI, metadata=_NO_DATE.get(format))
        return stream.getvalue()

    def _repr_png_(self) -> bytes:
        return self.to_bytes("png")


@contextmanager
def _styled(fonts: Sequence[str]) -> Iterator[None]:
    with _LOCK, mpl.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        mpl.rcParams.update(_STYLE | {"font.family": [*fonts, "sans-serif"]})
        _FONT_LOG.addFilter(_is_not_of_weight)
        try:
            yield
        finally:
            _FONT_LOG.removeFilter(_is_not_of_weight)


def _is_not_of_weight(record: logging.LogRecord) -> bool:
    """A font for another script may have no bold face, and its regular one serves as well."""
    return "font weight" not in record.getMessage()


def _fonts_for(sheets: Sequence[Sheet]) -> tuple[list[str], str]:
    """Return installed fonts that cover the sheets' names, and the letters that none has."""
    panels = [panel for sheet in sheets for panel in sheet.panels]
    labels = [each.label for panel in panels for each in panel.marks]
    text = "".join([*labels, *(sheet.title + sheet.subtitle for sheet in sheets)])
    needed, fonts = {ord(c) for c in text if c.isprintable() and not c.isascii()}, [_FONT]
    with _LOCK:
        needed -= _letters(font_manager.findfont(_FONT))
        for font in font_manager.fontManager.ttflist:
            usable = needed and font.weight == 400 and not font.name.startswith("Last Resort")
            if usable and (found := needed & _letters(font.fname)):
                fonts.append(font.name)
                needed -= found
    return fonts, "".join(map(chr, sorted(needed)))


@cache
def _letters(path: str) -> set[int]:
    try:
        return set(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):  # Matplotlib's list of fonts outlives the files.
        return set()
