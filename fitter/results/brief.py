"""Cuts a result's findings down to what an engineer reads at once."""

from collections.abc import Sequence

from fitter.cards import Card
from fitter.findings import Finding, Level, lines, spelled

_MOST_TO_DO = 3  # Remedies, with the advice on what to measure.
_MOST_REMARKS = 3  # Notes are given only as far as warnings leave room.
# Of the fit's own workings, and not of the data. The table of coefficients shows the first two.
_ROUTINE = ("held", "on-bound", "outliers")
_TREATMENTS = ("ripple", "slip-noise", "glitch")  # A change to the rows is always named.
_HELPFUL = "flexible-is-better"


def in_brief(card: Card, findings: Sequence[Finding]) -> Card:
    """Return a card with one line for each kind of concern, and at most three things to do."""
    concerns = _kinds(findings, "poor", "caution") or _kinds(findings, "good")
    warnings = _kinds(findings, "warning")
    notes = [kind for kind in _kinds(findings, "note") if kind[0].code not in _ROUTINE]
    helpful = [kind for kind in notes if kind[0].code == _HELPFUL]
    treated = [kind for kind in notes if kind[0].code in _TREATMENTS]
    notes = [kind for kind in notes if kind not in (*helpful, *treated)]
    notes = notes[: max(_MOST_REMARKS - len(warnings), 0)]
    with_remedy = [kind for kind in (*concerns, *warnings, *helpful, *notes) if kind[0].remedy]
    to_do, notes = with_remedy[: _MOST_TO_DO - bool(card.advice)], [*treated, *notes]

    def said(kinds: Sequence[list[Finding]]) -> list[str]:
        return [_line(kind, kind in to_do) for kind in kinds]

    reasons, cautions = said(concerns), said(warnings)
    remarks = said([*notes, *(kind for kind in helpful if kind in to_do)])
    shown = "\n".join([*reasons, *cautions, *remarks])
    levels: tuple[Level, ...] = ("poor", "caution", "warning", "note")
    rest = [x for x in findings if not (spelled(x.text) in shown and spelled(x.remedy) in shown)]
    return card._replace(
        reasons=reasons,
        warnings=cautions,
        notes=remarks,
        omitted=lines(rest, *levels),
    )


def _kinds(findings: Sequence[Finding], *levels: Level) -> list[list[Finding]]:
    """Return the findings of some levels, the worst first, in a list for each code."""
    kinds: dict[str, dict[str, Finding]] = {}
    for finding in (each for level in levels for each in findings if each.level == level):
        kinds.setdefault(finding.code, {}).setdefault(finding.line, finding)
    return [list(kind.values()) for kind in kinds.values()]


def _line(kind: Sequence[Finding], with_remedy: bool) -> str:
    """Return the first finding of a kind, and a word on the others."""
    first, *others = kind
    outputs = [x for x in dict.fromkeys(each.output for each in others) if x and x != first.output]
    if outputs:
        more = f"Also {', '.join(outputs)}."
    elif len(others) == 1 and not first.output and first.code not in _TREATMENTS:
        more = others[0].text
    else:
        more = f"And {len(others)} more." * bool(others)
    remedies = dict.fromkeys(each.remedy for each in kind[:2] if with_remedy)
    return spelled(" ".join(filter(None, [first.text, more, *remedies])))
