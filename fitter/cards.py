"""A result described once: for the terminal, `print`, notebooks, the report and the page."""

import textwrap
from collections.abc import Callable, Sequence
from html import escape
from typing import Any, NamedTuple

from fitter.findings import all_spelled, spelled
from fitter.text import Table, plain

_COLOURS = {"good": "#1c7c45", "caution": "#a86400", "poor": "#c0302b"}
_WIDTH = 96
SHORT_TABLE = 20
"""Rows. A longer table buries the rest, and so belongs in a card's `details`."""

Emphasis = Callable[[str, str], str]
"""Takes a text and its role, which is `title` or a verdict. Returns it as it is to be printed."""


class Card(NamedTuple):
    """Shown in this order: title, line, verdict, reasons, advice, tables, footnotes, remarks."""

    title: str
    line: str = ""
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()
    """Like `warnings`, a remark on the result, which a command prints to standard error."""
    verdict: str | None = None
    reasons: Sequence[str] = ()
    headline: str = ""
    """A sentence that stands beside the verdict, such as the accuracy."""
    advice: str | None = None
    """What to measure next."""
    footnotes: Sequence[str] = ()
    details: Sequence[Table] = ()
    """Tables that are shown on request."""
    warnings: Sequence[str] = ()
    omitted: Sequence[str] = ()
    """The findings that a brief card does not give in full."""

    @property
    def further_warnings(self) -> list[str]:
        """The warnings that are not given already as reasons."""
        return [line for line in self.warnings if line not in self.reasons]

    def text(self, *, details: bool = False, emphasis: Emphasis = lambda text, _: text) -> str:
        """Return all but the warnings and notes."""
        judged = [_wrapped(self.headline)] * bool(self.headline)
        if self.verdict:
            judged = [f"Verdict: {emphasis(self.verdict, self.verdict)}", *judged]
        judged += [_wrapped(reason, "  - ") for reason in self.reasons]
        judged += [_wrapped(self.advice, "Measure next: ")] if self.advice else []
        tables = [table.filled() for table in (*self.tables, *(self.details if details else ()))]
        blocks = [
            [emphasis(plain(self.title), "title")] * bool(self.title)
            + [_wrapped(self.line)] * bool(self.line),
            judged,
            *(table.lines() for table in tables if table.header),
            [plain(spelled(line)) for line in self.footnotes],
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block)

    def remarks(self) -> list[str]:
        return [*(f"Warning: {line}" for line in self.further_warnings), *self.notes]

    def html(self) -> str:
        more = f"<details><summary>More findings</summary>{bullets(self.omitted)}</details>"
        # The classes keep MathJax off a `$` in a name, in Jupyter and in its classic notebook.
        return (
            '<div class="fitter tex2jax_ignore mathjax_ignore">'
            f"<p><b>{escape(self.title)}</b><br>{escape(self.line)}</p>"
            f"{self.verdict_html()}{''.join(map(_folded, self.tables))}"
            f"{''.join(f'<p>{escape(spelled(line))}</p>' for line in self.footnotes)}"
            f"{''.join(map(_folded, self.details))}{bullets(self.remarks())}"
            f"{more * bool(self.omitted)}</div>"
        )

    def verdict_html(self) -> str:
        if self.verdict is None:
            return ""
        look = f"background:{_COLOURS[self.verdict]};color:#fff;padding:.1em .6em;border-radius:1em"
        advice = (
            f"<p><b>Measure next:</b> {escape(spelled(self.advice))}</p>" if self.advice else ""
        )
        return (
            f'<p>Verdict: <b style="{look}">{self.verdict}</b> {escape(self.headline)}</p>'
            f"{bullets(self.reasons)}{advice}"
        )

    def to_dict(self) -> dict[str, Any]:
        """Return it for the page, with each table's cells as text."""
        record: dict[str, Any] = self._asdict() | {"warnings": self.further_warnings}
        for part in "tables", "details":
            filled = (table.filled() for table in record[part])
            record[part] = [table._asdict() for table in filled if table.header]
        return all_spelled(record)


class Shown:
    """Gives a result its text and its HTML from its `card`."""

    def card(self) -> Card:
        raise NotImplementedError

    def __str__(self) -> str:
        card = self.card()
        more = [f"`findings` has {len(card.omitted)} more in full."] * bool(card.omitted)
        remarks = "\n".join(plain(spelled(line)) for line in (*card.remarks(), *more))
        return f"{card.text()}\n\n{remarks}".rstrip()

    def _repr_html_(self) -> str:
        return self.card().html()


def bullets(lines: Sequence[str]) -> str:
    items = "".join(f"<li>{escape(spelled(line))}</li>" for line in lines)
    return f"<ul>{items}</ul>" if lines else ""


def _folded(table: Table) -> str:
    if len(table.rows) <= SHORT_TABLE:
        return table.html()
    summary = escape(f"{table.header[0]}: {len(table.rows)} rows")
    return f"<details><summary>{summary}</summary>{table.html()}</details>"


def _wrapped(text: str, lead: str = "") -> str:
    return textwrap.fill(
        plain(spelled(text)),
        _WIDTH,
        initial_indent=lead,
        subsequent_indent="    " * bool(lead),
        break_on_hyphens=False,  # A flag stays whole, to be copied.
        break_long_words=False,
    )
