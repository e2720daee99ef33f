"""Evaluating a tyre at the user's operating points."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fitter.api.exchange import as_set
from fitter.api.options import EvaluateOptions
from fitter.api.reading import naming
from fitter.arrays import Array
from fitter.errors import DataError
from fitter.findings import option
from fitter.measurement import TableLike
from fitter.options import Quantity, takes
from fitter.readers.columns import column_option, start_draft
from fitter.readers.formats import read_table
from fitter.readers.options import ReadOptions
from fitter.readers.raw import Request
from fitter.results.fit import SetLike
from fitter.tyres.point import INPUTS, Point
from fitter.units import conversion, slip_to_kappa, split_definition

if TYPE_CHECKING:
    import pandas as pd


@takes(EvaluateOptions)
def evaluate(
    tyre: SetLike,
    points: TableLike,
    *,
    slip_definition: str | None = None,
    load: Quantity | None = None,
    columns: Mapping[str, str | int] | str | Sequence[str] | None = None,
    units: Mapping[str, str] | str | Sequence[str] | None = None,
    star: bool = False,
) -> pd.DataFrame:
    """Evaluate a set at a table of operating points.

    Unlike `read`, it guesses no unit or sign, and refuses a bad row instead of leaving it out.
    Points outside the set's ranges are counted in a logged warning.

    Parameters
    ----------
    tyre : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    points : path, DataFrame or dict of arrays
        Columns `Fz` [N] and `kappa` [-] or `alpha` [rad], with any of `gamma` [rad], `p` [Pa], `Vx`
        [m/s] and the tread temperature `T` [°C]. Signs are as in `Point`. A heading may state
        another unit. The path "-" is standard input.

    Returns
    -------
    pandas.DataFrame
        The points in SI units, with each force [N] and moment [N·m] that the set has. A slip that
        was given in another `slip_definition` is repeated in a column of its own.

    Raises
    ------
    DataError
        If a column is missing, or a point has no number or an impossible one.

    Examples
    --------
    >>> fitter.evaluate("dry", {"kappa": [-0.1, 0.1]}, load="4 kN").round(1)
           Fz  kappa      Fx
    0  4000.0   -0.1 -3823.4
    1  4000.0    0.1  3823.4
    """
    import pandas as pd

    tyre = as_set(tyre).tyre
    options = ReadOptions.of(
        slip_definition=slip_definition, load=load, columns=columns, units=units
    )
    with naming(points):
        inputs = _read_points(points, options)
    at = Point(**{name: inputs[name] for name in Point._fields if name in inputs})
    if tyre.outputs == ("Fx",) and any(np.any(inputs.get(name, 0)) for name in ("alpha", "gamma")):
        logging.getLogger("fitter").warning(
            "Warning: This set is longitudinal, so Fx is that of straight, upright running."
        )
    if np.any(at.Fz < 0):
        logging.getLogger("fitter").warning(
            "Warning: A negative load gives no force. In ISO axes, the load is positive."
        )
    for name, outside in tyre.outside(at).items():
        if name in inputs and outside.any():
            low, high = map(INPUTS[name].shown, tyre.valid_ranges[name])
            logging.getLogger("fitter").warning(
                f"Warning: {np.count_nonzero(outside):,} of {outside.size:,} points lie outside "
                f"the set's range of {INPUTS[name].label}, {low} to {high}."
            )
    return pd.DataFrame(inputs | tyre.forces(at, star=star))


def _read_points(points: TableLike, options: ReadOptions) -> dict[str, Array]:
    table = read_table(points, Request(options))
    for column in table.numeric():
        if column.meaning.name == "T":
            table = table.meaning(column, "temperature")
    draft = start_draft(table, options)
    draft.rename("temperature", "T")
    if options.load and "Fz" not in draft:
        draft.channels["Fz"] = np.full(table.rows, options.load[0])
    for name in ("Fz", "alpha" if "alpha" in draft else "kappa"):
        if name not in draft:
            other = f", or give {option('load')}" if name == "Fz" else ""
            raise DataError(
                f"No column {name} was found among: {table.headings()}. Name it with "
                f"{column_option(name)}{other}."
            )
    inputs = {name: draft.channels[name] for name in Point._fields if name in draft}
    filled = ~np.all(
        np.isnan([v for name, v in inputs.items() if name != "Fz" or name in draft.columns]), axis=0
    )
    inputs = inputs if filled.all() else {name: values[filled] for name, values in inputs.items()}
    if table.left_out:
        raise DataError(f"Some rows have {next(iter(table.left_out))}. Correct or remove them.")
    for name, values in inputs.items():
        if not (finite := np.isfinite(values)).all():
            raise DataError(
                f"Point {np.argmin(finite) + 1} has no number in {draft.heading(name)}. "
                "Fill it in, or remove the row."
            )
    draft.rename("T", "temperature")
    for name in ("alpha", "gamma", "p", "T"):
        if name in inputs and len(values := inputs[name]):
            # Rounded, a right angle may lie a little beyond itself.
            for value in (values.min(), values.max()):
                draft.check_possible(INPUTS[name].channel, 0.9999 * value)
    if "kappa" not in draft:
        return inputs
    named = draft.columns["kappa"].meaning.definition
    definition = next(iter(options.slip_definition), named or "kappa")
    if definition != "kappa":
        # A unit of % in the heading has been applied already.
        applied = (conversion(draft.units.get("kappa", "-"), "-") or (1.0, 0.0))[0]
        kind, scale = split_definition(definition)
        slip = inputs["kappa"] * (scale if applied != 1 else 1)
        inputs["kappa"] = slip_to_kappa(slip, definition)
        inputs[f"{kind}_slip{'_percent' * (scale == 100)}"] = slip
    return inputs
