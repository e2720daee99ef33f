"""The text that Octave's `save` writes by default. No Python library reads it."""

import re
from collections import deque
from typing import IO, Any, NamedTuple

import numpy as np

from fitter.readers.raw import check_limit

_FIELD = re.compile(r"# (\w+): ?(.*)")


class _Variable(NamedTuple):
    about: dict[str, str]
    """Its comments, such as `name`, `type` and `rows`."""
    lines: list[str]


def load_octave(text: IO[str]) -> dict[str, object]:
    """Return the variables as `scipy.io.loadmat` would: numbers, arrays, text and structs."""
    variables: deque[_Variable] = deque()
    for line in filter(None, map(str.strip, text)):
        field = _FIELD.fullmatch(line)
        if field and field[1] == "name":
            variables.append(_Variable({}, []))
        if variables and field:
            variables[-1].about[field[1]] = field[2]
        elif variables and not line.startswith("# "):
            variables[-1].lines.append(line)
    content = {}
    while variables:
        name, value = _next_value(variables)
        content[name] = value
    return content


def _next_value(variables: deque[_Variable]) -> tuple[str, Any]:
    """Take a variable, and those after it that are its members."""
    about, lines = variables.popleft()
    name, kind = about["name"], about["type"]
    if "string" in kind:
        return name, lines[0] if len(lines) == 1 else np.array(lines, dtype=object)
    numbers = np.array(
        " ".join(lines).replace("NA", "nan").split() * ("complex" not in kind), float
    )
    if "struct" in kind:
        members = dict(_next_value(variables) for _ in range(int(about["length"])))
        if kind == "scalar struct":
            return name, members
        rows = zip(*map(np.ravel, members.values()), strict=True)
        return name, [dict(zip(members, row, strict=True)) for row in rows]
    shape = int(about.get("rows", 1)), int(about.get("columns", -1))
    if kind == "cell":
        cells = np.empty(shape[0] * shape[1], dtype=object)
        for place in range(len(cells)):
            _, cells[place] = _next_value(variables)
        return name, cells.reshape(shape, order="F").squeeze()
    if "range" in kind:
        first, last, step = numbers[:3]
        count = int((last - first) / step * (1 + 1e-12)) + 1
        check_limit("rows", count)
        return name, first + step * np.arange(count)
    if "ndims" in about:  # Its sizes come first, and then its values column by column.
        sizes, values = np.split(numbers, [int(about["ndims"])])
        return name, values.reshape(sizes.astype(int), order="F").squeeze()
    return name, numbers.reshape(shape if numbers.size else 0).squeeze()[()]
