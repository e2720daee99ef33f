"""A result described once, and shown as text by `print` or as HTML by a notebook."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from fitter.text import Table, plain

_COLOURS = {"good": "#1c7c45", "caution": "#a86400", "poor": "#c0302b"}
_SHORT_TABLE = 20  # Rows. A notebook folds longer ones away.


class Card(NamedTuple):
    title: str
    line: str = ""
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()
    verdict: str | None = None
    reasons: Sequence[str] = ()

    def text(self) -> str:
        blocks = [[plain(line) for line in (self.title, self.line) if line]]
        blocks += [shown.lines() for table in self.tables if (shown := table.filled()).header]
        if self.verdict:
            blocks.append([f"Verdict: {self.verdict}", *(f"  - {plain(x)}" for x in self.reasons)])
        blocks.append([plain(note) for note in self.notes])
        return "\n\n".join("\n".join(block) for block in blocks if block)

    def html(self) -> str:
        # The classes keep MathJax off a `$` in a name, in Jupyter and in its classic notebook.
        return (
            '<div class="fitter tex2jax_ignore mathjax_ignore">'
            f"<p><b>{escape(self.title)}</b><br>{escape(self.line)}</p>"
            f"{verdict_html(self.verdict, self.reasons)}"
            f"{''.join(map(_folded, self.tables))}{bullets(self.notes)}</div>"
        )


class Shown:
    """Gives a result both forms from its `card`."""

    def card(self) -> Card:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.card().text()

    def _repr_html_(self) -> str:
        return self.card().html()


def verdict_html(verdict: str | None, reasons: Sequence[str]) -> str:
    if verdict is None:
        return ""
    look = f"background:{_COLOURS.get(verdict)};color:#fff;padding:.1em .6em;border-radius:1em"
    return f'<p>Verdict: <b style="{look}">{escape(verdict)}</b></p>{bullets(reasons)}'


def bullets(lines: Sequence[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>" if lines else ""


def warned(warnings: Sequence[str]) -> list[str]:
    return [f"Warning: {line}" for line in warnings]


def _folded(table: Table) -> str:
    if len(table.rows) < _SHORT_TABLE:
        return table.html()
    summary = escape(f"{table.header[0]}: {len(table.rows)} rows")
    return f"<details><summary>{summary}</summary>{table.html()}</details>"
