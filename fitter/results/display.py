"""Results as HTML, for notebooks and the report."""

from collections.abc import Sequence
from html import escape

from fitter.results import tables
from fitter.results.fit import Fit, Verdict
from fitter.results.run import Run
from fitter.results.score import Score
from fitter.results.validation import Validation
from fitter.tyres.display import card, coefficient_table, description, folded, ranges

_COLOURS = {"good": "#1c7c45", "caution": "#a86400", "poor": "#c0302b"}


def fit_html(fit: Fit) -> str:
    return card(
        tables.title(fit),
        f"{description(fit.tyre)}. {tables.agreement(fit)} {ranges(fit.tyre)}",
        verdict_html(fit.verdict, fit.reasons),
        bullets([f"Measure next: {fit.advice}"] if fit.advice else []),
        bullets([f"Warning: {line}" for line in fit.warnings if line not in fit.reasons]),
        tables.characteristic_table(fit).html(),
        folded("Coefficients", coefficient_table(fit.tyre, fit.intervals, fit.held)),
        tables.residual_table("Output", fit.by_output).html(),
        tables.residual_table("Source", fit.by_source).html(),
        bullets(fit.notes),
    )


def score_html(score: Score) -> str:
    return card(
        f"Score of {score.name}",
        tables.agreement(score),
        verdict_html(score.verdict, score.reasons),
        tables.residual_table("Output", score.by_output).html(),
        tables.residual_table("Load", score.by_load).html(),
        bullets(score.notes),
    )


def run_html(run: Run) -> str:
    warnings = bullets([f"Warning: {line}" for line in run.warnings])
    return card(tables.run_title(run), "", tables.run_table(run).html(), warnings)


def validation_html(validation: Validation) -> str:
    return card(
        f"Validation of {validation.name}",
        f"On {validation.vehicle}.",
        verdict_html(validation.verdict, validation.reasons),
        *(table.html() for table in tables.validation_tables(validation)),
        bullets(validation.notes),
    )


def verdict_html(verdict: Verdict | None, reasons: Sequence[str]) -> str:
    if verdict is None:
        return ""
    look = f"background:{_COLOURS.get(verdict)};color:#fff;padding:.1em .6em;border-radius:1em"
    return f'<p>Verdict: <b style="{look}">{escape(verdict)}</b></p>{bullets(reasons)}'


def bullets(lines: Sequence[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>" if lines else ""
