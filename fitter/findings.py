"""What a result says about itself, and how such text names options and commands.

Logic reads a finding's code and level, never its words. Text names an option or a command
through `option` and `command`, and each front end spells those in its own way with `spelled`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

Verdict = Literal["good", "caution", "poor"]
Level = Literal["note", "warning", "advice", "good", "caution", "poor"]

VERDICTS: tuple[Verdict, ...] = ("good", "caution", "poor")

# Unicode keeps these noncharacters for a program's own use, so no user's text holds them.
_OPTION, _COMMAND, _END, _UNIT = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
_MENTION = re.compile(f"([{_OPTION}{_COMMAND}{_UNIT}])([^{_END}]*){_END}")


def option(name: str, value: object = None) -> str:
    """Mention an option by its Python name. For a mapping's entry, the value is `KEY=VALUE`."""
    return f"{_OPTION}{name}{'' if value is None else f'={value}'}{_END}"


def command(name: str) -> str:
    """Mention an operation by its name on the command line, such as `inspect`."""
    return f"{_COMMAND}{name}{_END}"


def bare_unit(unit: str, of: str) -> str:
    """Mention the unit that a bare number has, where the SI one is `unit` and `of` is its name.

    A front end may take an option in another unit. All else, such as a file's setting, is in SI.
    """
    return f"{_UNIT}{unit}{_END}" if of.startswith(_OPTION) else unit


class Spelling(Protocol):
    """How one front end names things."""

    @property
    def between(self) -> str:
        """What joins options that are to be given together, where the text has only a space."""

    def option(self, name: str, value: str | None) -> str: ...

    def command(self, name: str) -> str: ...

    def unit(self, si_unit: str) -> str: ...


class PythonSpelling:
    between = " "

    def option(self, name: str, value: str | None) -> str:
        if value is None:
            return f"`{name}`"
        key, is_entry, item = value.partition("=")
        return f"`{name}={ ({key: item} if is_entry else value)!r}`"

    def command(self, name: str) -> str:
        return f"`fitter.{name.replace('-', '_')}`"

    def unit(self, si_unit: str) -> str:
        return si_unit


PYTHON = PythonSpelling()
_spoken: ContextVar[Spelling] = ContextVar("spelling", default=PYTHON)


@contextmanager
def speaking(spelling: Spelling) -> Iterator[None]:
    """Make `spelling` the default, while a front end is at work. Store text unspelled."""
    token = _spoken.set(spelling)
    try:
        yield
    finally:
        _spoken.reset(token)


def spelled(text: str, spelling: Spelling | None = None) -> str:
    """Return `text` with each mention of an option, a command or a unit written out."""
    speller = spelling or _spoken.get()

    def written(mention: re.Match[str]) -> str:
        if mention[1] == _COMMAND:
            return speller.command(mention[2])
        if mention[1] == _UNIT:
            return speller.unit(mention[2])
        name, has_value, value = mention[2].partition("=")
        return speller.option(name, value if has_value else None)

    together = text.replace(f"{_END} {_OPTION}", f"{_END}{speller.between}{_OPTION}")
    return _MENTION.sub(written, together)


def all_spelled(value: Any) -> Any:
    """Return what is about to become JSON, with every text in it spelled."""
    if isinstance(value, dict):
        return {all_spelled(key): all_spelled(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [all_spelled(item) for item in value]
    return spelled(value) if isinstance(value, str) and _END in value else value


@dataclass(frozen=True)
class Finding:
    """One thing that was noticed or done. Test its `code`, since its words may change.

    Attributes
    ----------
    code : str
        A stable name for the kind of finding, such as "peak-not-reached".
    level : str
        "good", "caution" and "poor" set the verdict. A "warning" needs attention but leaves the
        verdict alone, and a "note" needs none. "advice" names the measurement that would help most.
    line : str
        The text and the remedy together.
    text, remedy : str
        What was found, and what you can do about it. To show them, call `spelled` first.
    output : str or None
        The force or moment in which it shows, if only in one.
    combined : bool
        Whether it shows in combined slip, and not in pure slip.
    load : float or None
        The load [N] at which it shows most, if at one.

    Examples
    --------
    >>> finding = fitter.sample("dry").reading.findings[0]
    >>> finding.code, finding.level
    ('synthetic', 'note')
    """

    code: str
    level: Level
    text: str
    remedy: str = ""
    output: str | None = None
    combined: bool = False
    load: float | None = None

    @property
    def line(self) -> str:
        """The text and the remedy together."""
        return f"{self.text} {self.remedy}".strip()

    def spelled(self) -> "Finding":
        """Return it ready to print, with each option that it mentions written out.

        Returns
        -------
        Finding

        Examples
        --------
        >>> print(finding.spelled().line)
        Synthetic: sampled from the constant set dry.
        """
        return replace(self, text=spelled(self.text), remedy=spelled(self.remedy))


def worst(levels: Iterable[Level]) -> Verdict:
    """Return the verdict that these levels add up to."""
    return max(
        (v for level in levels for v in VERDICTS if v == level), key=VERDICTS.index, default="good"
    )


def lines(findings: Sequence[Finding], *levels: Level) -> tuple[str, ...]:
    """Return the findings of these levels as sentences, in the order of the levels."""
    chosen = (finding for level in levels for finding in findings if finding.level == level)
    return tuple(dict.fromkeys(spelled(finding.line) for finding in chosen))


def of_sets(found: Mapping[str, Sequence[Finding]]) -> list[Finding]:
    """Join the findings of several sets, by name. One that only some have says whose it is."""
    return [
        finding
        if all(finding in other for other in found.values()) or f" {name} " in f" {finding.text}"
        else replace(finding, text=f"{name}: {finding.text}")
        for name, own in found.items()
        for finding in own
    ]


def reasons(findings: Sequence[Finding]) -> tuple[str, ...]:
    """Return why the verdict is what it is: the concerns, worst first, or else the assurances."""
    return lines(findings, "poor", "caution") or lines(findings, "good")


def warnings(findings: Sequence[Finding]) -> tuple[str, ...]:
    return lines(findings, "warning", "poor", "caution")


def notes(findings: Sequence[Finding]) -> tuple[str, ...]:
    return lines(findings, "note")
