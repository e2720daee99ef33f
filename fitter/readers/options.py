"""What the user can say about a file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from fitter.errors import DataError, unknown
from fitter.findings import option
from fitter.options import (
    ANGLE,
    LOAD,
    PRESSURE,
    RADIUS,
    SPEED,
    TEMPERATURE,
    Kind,
    Options,
    as_list,
    choice,
    declare,
    mapping,
    positive,
    quantity,
    refusal,
    several,
    text,
    words,
)
from fitter.readers.headings import NAMES, parse_heading
from fitter.units import SLIP_DEFINITIONS

if TYPE_CHECKING:  # It imports NumPy, which `--help` must not wait for.
    from fitter.measurement import SourceKind

AXES = {
    "iso": (),
    "sae": ("alpha", "Fy", "Mz", "My"),
    "adapted-sae": ("Fy", "Mz", "My"),
    "adapted-iso": ("alpha", "gamma"),
}
"""Each axis convention, with the channels besides the load that it negates against ISO."""

SOURCES = ("rig", "fem", "brush", "log")
QUANTITIES = tuple(dict.fromkeys(entry.partition(":")[0] for entry in NAMES))
_PER_FILE = ("load", "slip", "slip_angle", "camber", "source", "slip_definition")
_FILE_ONLY = (
    *("columns", "units", "gains", "offsets", "rate", "slip_definition", "axes", "load", "radius"),
    *("slip", "slip_angle", "camber", "decimal", "encoding", "sheet"),
)
MOST_SWEEPS = 100_000


SLIP_DEFINITION = replace(choice(SLIP_DEFINITIONS, "slip definition"), metavar="NAME")
SLIP_NAMES = "kappa, driving, braking or symmetric; each also as NAME-percent."


def _by_quantity(metavar: str, item: Kind = text) -> Kind:
    def check(given: Mapping[str, str | float], _: str) -> dict[str, str | float]:
        result = {}
        for name, value in given.items():
            value = value.strip() if isinstance(value, str) else value
            if value == "":
                raise DataError(f"{name!r} needs the form {metavar}.")
            if (meant := parse_heading(name).quantity) is None:
                raise unknown("quantity", name, ["slip", "load", "force", "friction", *QUANTITIES])
            result[meant] = value
        return result

    return mapping(item, metavar).then(check)


def _text_encoding(name: str, key: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise refusal(key, "one such as utf-8, cp1252 or gbk", name) from None
    return name


def _sweep_numbers(value: object, _: str) -> tuple[int, ...]:
    numbers: set[int] = set()
    for part in ",".join(map(str, as_list(value))).split(","):
        match = re.fullmatch(r"\s*(\d{1,6})\s*(?:-\s*(\d{1,6})\s*)?", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last <= MOST_SWEEPS:
            raise DataError(f"Cannot read {part!r} as sweeps. Number them from 1, as in 1-3,7.")
        numbers.update(range(first, last + 1))
    return tuple(sorted(numbers))


class HeldInput(NamedTuple):
    """A slip, slip angle or camber that an option gives, for a file that lacks it."""

    option: str
    value: float


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    """How to read a file. Nothing has to be given."""

    noun = "reading option"

    columns: Mapping[str, str] = declare(
        _by_quantity("QUANTITY=COLUMN"),
        "Name a column by heading or number: slip=SR, load=3, force=-Fy.",
        flag="--column",
    )
    units: Mapping[str, str] = declare(
        _by_quantity("QUANTITY=UNIT", words), "A column's unit: load=kN.", flag="--unit"
    )
    gains: Mapping[str, float] = declare(
        _by_quantity("QUANTITY=FACTOR", quantity()),
        "A factor that turns a column of raw counts into its unit, or SI: speed=0.00022.",
        flag="--gain",
    )
    offsets: Mapping[str, float] = declare(
        _by_quantity("QUANTITY=NUMBER", quantity()),
        "A value to add to a column after any gain, in the column's unit: steer=-0.53.",
        flag="--offset",
    )
    rate: float | None = declare(
        positive("Hz", 1e-3, 1e7),
        "The sample rate, if the file has no time column: 125Hz.",
        metavar="RATE",
    )
    slip_definition: tuple[str, ...] = declare(
        several(SLIP_DEFINITION), f"How the file defines slip ratio: {SLIP_NAMES}"
    )
    axes: str | None = declare(
        choice(AXES, "axis convention"),
        "The file's axes. Default: sae if the load is negative, else iso.",
    )
    load: tuple[float, ...] = declare(
        several(LOAD), "The vertical load, if the file has no load column: 4kN."
    )
    slip: tuple[float, ...] = declare(
        several(quantity("", -1, 1)),
        "The slip ratio κ, if the file has no such column: -5%.",
        metavar="SLIP",
    )
    slip_angle: tuple[float, ...] = declare(
        several(ANGLE), "The slip angle, if the file has no such column: 4deg."
    )
    camber: tuple[float, ...] = declare(
        several(ANGLE), "The camber, if the file has no such column: 2deg."
    )
    radius: float | None = declare(
        RADIUS,
        "The rolling radius, to compute slip ratio from wheel speed.",
        label="Rolling radius",
    )
    decimal: str | None = declare(
        choice((".", ","), "decimal mark"), "The decimal mark.", label="Decimal mark"
    )
    encoding: str | None = declare(
        words.then(_text_encoding), "The text's encoding, if misread: cp1251.", metavar="NAME"
    )
    sheet: str | None = declare(
        text, "A workbook's sheet, by name or number, or all.", metavar="NAME"
    )
    where: tuple[str, ...] = declare(
        several(words),
        'Use only the rows that meet a condition: "load > 2 kN".',
        label="Only rows where",
        metavar="CONDITION",
    )
    skip_sweeps: tuple[int, ...] = declare(
        Kind("text", _sweep_numbers, "NUMBERS"), "Leave out these sweeps: 1-3,7.", ()
    )
    source: "tuple[SourceKind, ...]" = declare(
        several(choice(SOURCES, "source")), "Where the data comes from."
    )
    tyre: str | None = declare(text, "Record the tyre's name.")
    size: str | None = declare(text, "Record the tyre's size.")
    surface: str | None = declare(text, "Record the surface.")
    pressure: float | None = declare(
        PRESSURE,
        "The inflation pressure. If the file has several, only rows at this one are used: 2.2bar.",
    )
    speed: float | None = declare(SPEED, 'Record the road speed: "60 km/h".')
    temperature: float | None = declare(TEMPERATURE, "Record the temperature, in °C.")

    @property
    def held_inputs(self) -> dict[str, HeldInput]:
        """Those that are given, by channel, once the options are one file's."""
        given = (
            ("kappa", "slip", self.slip),
            ("alpha", "slip_angle", self.slip_angle),
            ("gamma", "camber", self.camber),
        )
        return {channel: HeldInput(name, values[0]) for channel, name, values in given if values}

    def for_file(self, index: int, count: int) -> "ReadOptions":
        """Return the options of one file among several."""
        changes: dict[str, Any] = {}
        for name in _PER_FILE:
            values = getattr(self, name)
            if len(values) not in (0, 1, count):
                raise DataError(
                    f"{option(name)} is given {len(values)} times for {count} "
                    "file(s). Give it once, or once for each file."
                )
            if len(values) > 1:
                changes[name] = (values[index],)
        return replace(self, **changes) if changes else self

    def for_stored(self) -> "ReadOptions":
        """Return the options that still apply to data that has been read."""
        return replace(self, **{name: getattr(ReadOptions(), name) for name in _FILE_ONLY})


def _as_for_any_file(name: str, help: str = "") -> Any:
    """Declare one of `ReadOptions` again, with any `help` that suits a log better."""
    like = ReadOptions.declared()[name]
    shown = {"label": like.label, "flag": " ".join(like.flags), "metavar": like.metavar}
    return declare(like.kind, help or like.help, like.default, **shown)


@dataclass(frozen=True, kw_only=True)
class LogOptions(Options):
    """Those of `ReadOptions` that concern a vehicle's log."""

    noun = "reading option"

    columns: Mapping[str, str] = _as_for_any_file(
        "columns", "Name a column by heading or number: yaw_rate=gyro, steer_command=4, ay=-acc."
    )
    units: Mapping[str, str] = _as_for_any_file("units", "A column's unit: speed=km/h.")
    gains: Mapping[str, float] = _as_for_any_file("gains")
    offsets: Mapping[str, float] = _as_for_any_file("offsets")
    rate: float | None = _as_for_any_file("rate")
    axes: str | None = _as_for_any_file(
        "axes", "The file's axes: in sae, y is to the right. Default: iso."
    )
    decimal: str | None = _as_for_any_file("decimal")
    encoding: str | None = _as_for_any_file("encoding")
    sheet: str | None = _as_for_any_file("sheet")
    where: tuple[str, ...] = _as_for_any_file(
        "where", 'Use only the rows that meet a condition: "t > 60 s".'
    )
    tyre: str | None = _as_for_any_file("tyre")
    size: str | None = _as_for_any_file("size")
    surface: str | None = _as_for_any_file("surface")
    pressure: float | None = _as_for_any_file("pressure", "Record the tyres' pressure: 2.2bar.")
    temperature: float | None = _as_for_any_file("temperature")


@dataclass(frozen=True, kw_only=True)
class TrackOptions(Options):
    """Those of `ReadOptions` that concern a track."""

    noun = "reading option"

    columns: Mapping[str, str] = _as_for_any_file(
        "columns", "Name a column of the track by heading or number: x=1, curvature=bend."
    )
    units: Mapping[str, str] = _as_for_any_file("units", "A column's unit: x=ft.")
    rate: float | None = _as_for_any_file("rate")
    decimal: str | None = _as_for_any_file("decimal")
    encoding: str | None = _as_for_any_file("encoding")
    sheet: str | None = _as_for_any_file("sheet")
    where: tuple[str, ...] = _as_for_any_file(
        "where", 'Use only the rows that meet a condition: "lap = 3".'
    )
