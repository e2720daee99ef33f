"""From a raw table to a track: points on the ground or the globe, a curvature, or a log."""

import numpy as np

from fitter.arrays import Array, Indices
from fitter.errors import DataError
from fitter.findings import Finding, option
from fitter.measurement import Measurement
from fitter.readers.columns import MeasurementDraft, Recording, column_option, start_draft
from fitter.readers.headings import key
from fitter.readers.options import ReadOptions
from fitter.readers.pose import ground_moves
from fitter.readers.raw import RawTable
from fitter.readers.row_filter import select
from fitter.results.track import Survey

_ON_GLOBE = ("latitude", "longitude")
_POSITIONS = ("x", "y"), _ON_GLOBE
_LINES = (*_POSITIONS, ("distance", "curvature"), ("distance", "radius"))
_TURNING = {"yaw_rate", "ay"}
_OF_A_LOG = ("t", "speed", "lateral_velocity", "sideslip", "yaw_rate", "ay")
_OF_THE_PATH = ("commanded", "degrees", "pose-lost", "caption-between-rows")
_SYMBOLS = {"s": "distance", "kappa": "curvature", "κ": "curvature", "k": "curvature"}
"""On a rig, each of these is a slip."""


def _known(table: RawTable, options: ReadOptions) -> set[str | None]:
    return {column.meaning.quantity for column in table.numeric()} | options.columns.keys()


def is_driven(table: RawTable, options: ReadOptions) -> bool:
    """Tell a log of a vehicle on a track from the track's own line."""
    known = _known(_with_track_names(table, options), options)
    if known >= {"distance", "curvature"}:
        return False
    has_place = any(known >= set(pair) for pair in _POSITIONS)
    return bool("t" in known or options.rate) if has_place else bool(known & _TURNING)


def _with_track_names(table: RawTable, options: ReadOptions) -> RawTable:
    for column in table.numeric():
        quantity = _SYMBOLS.get(key(column.meaning.name))
        if quantity and quantity not in _known(table, options):
            table = table.meaning(column, quantity)
    return table


def survey_of_log(log: Measurement) -> Survey:
    """Return what a log shows of its track."""
    if log.source != "log":
        raise DataError("It is a tyre's test, and no track.")
    if "speed" not in log:
        raise DataError(f"It has no speed. Name it with {column_option('Vx')}.")
    channels = {name: log[name] for name in _OF_A_LOG if name in log}
    # Remarks on its other channels do not concern a track.
    findings = tuple(x for x in log.reading.findings if x.code in _OF_THE_PATH)
    return Survey(log.name, channels | _place(dict(log.channels)), findings)


def interpret_line(table: RawTable, options: ReadOptions, name: str) -> Survey:
    """Give a track's table its meaning."""
    table = _with_track_names(table, options)
    known, named = _known(table, options), options.columns.keys()
    pair = next((pair for pair in _LINES if known >= set(pair) >= named), None)
    if pair is None:
        raise DataError(
            "A track needs x and y, latitude and longitude, or distance and curvature; or a log "
            f"with time, speed and yaw rate. It has: {table.headings()}. Name the columns, as in "
            f"{column_option('x', '1')} {column_option('y', '2')}."
        )
    columns = [column for column in table.columns if not column.stated]
    draft = start_draft(RawTable(columns=columns, rows=table.rows, format=""), options, pair)
    for quantity in pair:
        if quantity not in draft:
            cause = next(x.text for x in reversed(draft.findings) if x.code == "column-not-read")
            raise DataError(f"{cause} Give it with {option('units', f'{quantity}=UNIT')}.")
        if pair == _ON_GLOBE and quantity not in draft.units:
            draft.convert(quantity, "deg")
    _share_unit(draft)
    rows = _complete_rows(draft, table)
    channels = {quantity: values[rows] for quantity, values in draft.channels.items()}
    if (radius := channels.pop("radius", None)) is not None:  # A straight is given as 0.
        channels["curvature"] = np.divide(1, radius, out=np.zeros(len(radius)), where=radius != 0)
    findings = [*table.findings, *draft.findings]
    for reason, count in table.left_out.items():
        text = f"{name}: {count:,} lines were left out, for {reason}."
        findings.append(Finding("rows-left-out", "warning", text))
    return Survey(name, _place(channels) or channels, tuple(findings))


def _share_unit(draft: MeasurementDraft) -> None:
    """A unit that is given for one coordinate is the other's too."""
    for one, other in ("x", "y"), ("y", "x"):
        if one in draft.units and other in draft and other not in draft.units:
            draft.convert(other, draft.units[one])


def _complete_rows(draft: MeasurementDraft, table: RawTable) -> Indices:
    """Return the rows that are chosen and not empty. Half a point cannot be guessed."""
    every = Measurement(channels={"sweep": np.ones(table.rows)})
    chosen = select(Recording(every, table), draft.options).rows
    rows = np.arange(table.rows) if chosen is None else chosen
    values = np.array([x[rows] for x in draft.channels.values()])
    filled = ~np.isnan(values).all(axis=0)
    for quantity, cells in zip(draft.channels, values, strict=True):
        lacking = np.isnan(cells) if quantity == "radius" else ~np.isfinite(cells)
        if (gaps := rows[lacking & filled]).size:
            raise DataError(
                f"Column {draft.heading(quantity)} has no number in data row {gaps[0] + 1}."
            )
    return rows[filled]


def _place(channels: dict[str, Array]) -> dict[str, Array]:
    """Return x and y [m], if there is a position. On the globe they are east and north."""
    if {"x", "y"} <= channels.keys():
        return {"x": channels["x"], "y": channels["y"]}
    if not {"latitude", "longitude"} <= channels.keys():
        return {}
    moves = ground_moves(channels["latitude"], channels["longitude"], on_globe=True)
    place = np.append(0, np.cumsum(moves))
    return {"x": place.real, "y": place.imag}
