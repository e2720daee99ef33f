"""Conditions such as `load > 2 kN and surface == wet`, on rows and on the store alike.

They are parsed, never run.
"""

import operator
import re
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NamedTuple, Protocol, TypeVar

from fitter.errors import DataError
from fitter.findings import option
from fitter.units import sharing_unit

COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_SPELLINGS = {"=": "==", "<>": "!=", "≤": "<=", "≥": ">=", "≠": "!=", "&": "and", "|": "or"}
_TOKEN = re.compile(
    r"""\s*(?:"(?P<a>[^"]*)"|'(?P<b>[^']*)'|`(?P<c>[^`]*)`"""
    r"""|(?P<sign><=|>=|==|!=|<>|&&?|\|\|?|[<>=≤≥≠(),])|(?P<word>[^\s"'`<>=!≤≥≠(),&|]+))"""
)
_IN_WORDS = {"over": ">", "above": ">", "under": "<", "below": "<"}
_KEYWORDS = ("and", "or", "not", "in")
_LONGEST, _DEEPEST = 2000, 20


class Clause(NamedTuple):
    name: str
    operator: str
    value: str
    absolute: bool = False


class Logic(NamedTuple):
    operator: str
    parts: tuple["Clause | Logic", ...]


Condition = Clause | Logic


class _Joinable(Protocol):
    def __and__(self, other: Any, /) -> Any: ...
    def __or__(self, other: Any, /) -> Any: ...
    def __invert__(self) -> Any: ...


Truth = TypeVar("Truth", bound=_Joinable)


class _Token(NamedTuple):
    kind: str
    """A sign, a keyword, "word", "?" for what cannot be read, or "" at the end."""
    text: str


def parse_condition(text: str, option_name: str = "where") -> Condition:
    """Parse the text of an option, which errors name."""
    if len(text) > _LONGEST:
        raise DataError(f"{option(option_name)} is longer than {_LONGEST} characters, the limit.")
    parser = _Parser(text, option(option_name))
    condition = parser.either(0)
    parser.expect("")
    return condition


def leaves(condition: Condition) -> Iterator[Clause]:
    if isinstance(condition, Clause):
        yield condition
    else:
        for part in condition.parts:
            yield from leaves(part)


def conjuncts(condition: Condition) -> list[Condition]:
    """Return the parts that must all hold."""
    if isinstance(condition, Clause) or condition.operator != "and":
        return [condition]
    return [leaf for part in condition.parts for leaf in conjuncts(part)]


def holds(condition: Condition, compare: Callable[[Clause], Truth]) -> Truth:
    """Join what `compare` gives for each comparison: masks of rows, or SQL expressions."""
    if isinstance(condition, Clause):
        return compare(condition)
    join = operator.and_ if condition.operator == "and" else operator.or_
    joined = reduce(join, (holds(part, compare) for part in condition.parts))
    return ~joined if condition.operator == "not" else joined


class _Parser:
    def __init__(self, text: str, option: str):
        self.text, self.option = text, option
        self.tokens: list[_Token] = []
        end = 0
        while match := _TOKEN.match(text, end):
            end, word = match.end(), match[match.lastgroup or 0]
            if match["sign"]:
                sign = word[0] if word[0] in "&|" else word
                self.tokens.append(_Token(_SPELLINGS.get(sign, sign), word))
            elif match["word"] and word.lower() in _KEYWORDS:
                self.tokens.append(_Token(word.lower(), word))
            else:
                self.tokens.append(_Token("word", word))
        rest = text[end:].strip()
        self.tokens.append(_Token("?", rest) if rest else _Token("", "the end"))
        self.tokens.reverse()

    @property
    def next(self) -> _Token:
        return self.tokens[-1]

    def take(self, kind: str) -> bool:
        found = self.next.kind == kind
        if found and kind:
            self.tokens.pop()
        return found

    def expect(self, kind: str) -> None:
        if not self.take(kind):
            raise self.error()

    def error(self) -> DataError:
        return DataError(
            f"Cannot read {self.option} {self.text[:200]!r} at {self.next.text[:40]!r}. "
            'Write it as "load > 2 kN and surface == wet", and quote names that hold signs.'
        )

    def either(self, depth: int) -> Condition:
        alternatives = []
        while True:
            parts = [self.single(depth)]
            while self.take("and"):
                parts.append(self.single(depth))
            alternatives.append(Logic("and", tuple(parts)))
            if not self.take("or"):
                return Logic("or", tuple(alternatives)) if alternatives[1:] else alternatives[0]

    def single(self, depth: int) -> Condition:
        if depth > _DEEPEST:
            raise DataError(f"{self.option} is nested more than {_DEEPEST} deep, the limit.")
        if self.take("not"):
            return Logic("not", (self.single(depth + 1),))
        if self.take("("):
            condition = self.either(depth + 1)
            self.expect(")")
            return condition
        left, absolute = self.operand()
        if self.take("not"):
            self.expect("in")
            return Logic("not", (self.choices(left, absolute),))
        if self.take("in"):
            return self.choices(left, absolute)
        worded = re.fullmatch(rf"(?i)(.+?) ({'|'.join(_IN_WORDS)}) (.+)", left)
        if worded and self.next.kind not in COMPARISONS:  # load over 2 kN
            return Clause(worded[1], _IN_WORDS[worded[2].lower()], worded[3])
        sign = self.comparison()
        right, right_absolute = self.operand()
        if not re.match(r"[-+−]?\.?\d", left):
            if right_absolute:
                raise self.error()
            return Clause(left, sign, right, absolute)
        signs, values = [_MIRRORED[sign]], [left]
        if self.next.kind in COMPARISONS:  # 1 < x < 2
            signs.append(self.comparison())
            values.append(self.phrase())
        pairs = zip(signs, sharing_unit(values), strict=True)
        parts = [Clause(right, sign, value, right_absolute) for sign, value in pairs]
        return Logic("and", tuple(parts))

    def comparison(self) -> str:
        if self.next.kind not in COMPARISONS:
            raise self.error()
        return self.tokens.pop().kind

    def choices(self, name: str, absolute: bool) -> Condition:
        self.expect("(")
        values = [self.phrase()]
        while self.take(","):
            values.append(self.phrase())
        self.expect(")")
        tests = (Clause(name, "==", value, absolute) for value in sharing_unit(values))
        return Logic("or", tuple(tests))

    def operand(self) -> tuple[str, bool]:
        text = self.phrase()
        if text.lower() != "abs" or not self.take("("):
            return text, False
        text = self.phrase()
        self.expect(")")
        return text, True

    def phrase(self) -> str:
        """Take a name or a value, which may be several words: `slip ratio`, `2 kN`."""
        parts = []
        while self.next.kind == "word":
            parts.append(self.tokens.pop().text)
        if not parts:
            raise self.error()
        return " ".join(parts)
