"""Look-up tables over slip and load, for Simulink, Modelica, CarSim and spreadsheets."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fitter.arrays import Array
from fitter.export.deviations import sizes
from fitter.export.job import ExportJob, text_file
from fitter.findings import option
from fitter.tyres.point import OUTPUTS, Point, Span
from fitter.tyres.region import SCAN, Region, describe, slips_between

_ANGLE = 1.0  # Radians: well past any test, so that a spin stays inside the table.
_FAR_LOAD = 5  # Times the highest load. Friction is held up to there, so one column is enough.
_LEAST = 1e-15  # A smaller value keeps fewer digits.
_LOADS, _COMBINED_LOADS = 13, 9
# A table over both slips has a fifth as many along each, since its size grows with their square.
_COMBINED_SHARE, _MOST_COMBINED = 0.2, 161


@dataclass(frozen=True)
class LookUpTable:
    """One output over rising axes, which are named as members of `Point`. The last is Fz."""

    output: str
    axes: dict[str, Array]
    values: Array

    @property
    def name(self) -> str:
        return self.output + ("_combined" if len(self.axes) > 2 else "")

    def look_up(self, at: Point, _: str) -> Array:
        """Interpolate linearly and hold the edges, as the receivers do."""
        sides = []
        for name, axis in self.axes.items():
            place = np.interp(getattr(at, name), axis, np.arange(len(axis)))
            below = np.minimum(place.astype(int), len(axis) - 2)
            sides.append([(below, below + 1 - place), (below + 1, place - below)])
        total = np.zeros(())
        for corner in itertools.product(*sides):
            indices, weights = zip(*corner, strict=True)
            total = total + self.values[indices] * math.prod(weights)
        return total


def _short(values: Array, digits: int) -> Array:
    """Round as the file will, so that the error is that of the file."""
    places = digits - 1 - np.floor(np.log10(np.maximum(abs(values), _LEAST)))
    up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)  # Exact powers of ten.
    return np.round(values * up / down) * down / up + 0.0


def _slip_axis(span: Span, count: int) -> Array:
    slips = slips_between(span, np.linspace(0, 1, count))
    if min(span) < 0 < max(span):
        slips[1 + np.argmin(abs(slips[1:-1]))] = 0.0
    return np.unique(_short(slips, 6))


def _angles(job: ExportJob) -> Span:
    reach = max([*job.region("alpha").get("alpha", ()), _ANGLE])
    return -reach, reach


def _load_axis(job: ExportJob, count: int) -> Array:
    low, high = job.loads
    bends = [*job.tyre.ranges.get("Fz", ()), *job.tyre.definition.corners.get("Fz", ())]
    inner = np.linspace(low, high, count if job.depends_on_load else 3)
    loads = [0.0, *inner, *(x for x in bends if low < x < high), _FAR_LOAD * high]
    return np.unique(_short(np.array(loads), 7))


def _table(job: ExportJob, output: str, axes: dict[str, Array]) -> LookUpTable:
    grid = dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij", sparse=True), strict=True))
    loads = grid["Fz"]
    held = np.minimum(loads, axes["Fz"][-2])
    at = Point(**grid | {"Fz": held}, gamma=job.options.camber)
    return LookUpTable(
        output, axes, _short(job.target(at, output) * loads / np.maximum(held, 1e-9), 7)
    )


def _region(job: ExportJob, table: LookUpTable) -> Region:
    camber = {"gamma": (job.options.camber,) * 2} if job.options.camber else {}
    return job.region(*list(table.axes)[:-1]) | camber


def _check(job: ExportJob, tables: Sequence[LookUpTable]) -> None:
    """State the errors over the set's ranges, and then out to the tables' edges."""
    spans: dict[str, Span] = {}
    for table in tables:
        job.check([table.look_up], [table.output], _region(job, table))
        edges = {name: (float(axis[0]), float(axis[-1])) for name, axis in table.axes.items()}
        job.check_limits([table.look_up], [table.output], {**_region(job, table), **edges}, SCAN)
        spans |= edges
    job.sound |= spans
    worst = {each.output: each for each in sorted(job.wider, key=lambda each: each.error)}
    errors = sizes(worst[output] for output in job.tyre.outputs if output in worst)
    job.note(
        "receiver-range",
        f"The tables reach over {describe(spans)}, and out to there are off by up to {errors}. "
        "Beyond, their forces stay as at the edge.",
    )
    last = {table.output: table for table in tables}
    job.check_conditions([lambda at, output: last[output].look_up(at, output)])
    if len(job.tyre.inputs) > 2 and set(job.tyre.inputs) - spans.keys():
        fixed = {
            name: (x, x) for name, x in ({"gamma": job.options.camber} | job.conditions).items()
        }
        job.note(
            "one-condition",
            f"The tables are for {describe(fixed)}.",
            f"For others, give {option('camber')} or {option('pressure')}.",
        )


def _pure_tables(job: ExportJob) -> list[LookUpTable]:
    count, corners = job.options.points, job.tyre.definition.corners
    axes = {"kappa": _slip_axis(job.slips, count), "alpha": _slip_axis(_angles(job), count)}
    if not job.options.slips:  # On its own corners, a table tyre is exact.
        axes |= {name: np.array(corners[name]) for name in axes.keys() & corners.keys()}
    loads, slips = _load_axis(job, _LOADS), {x: OUTPUTS[x].slip for x in job.tyre.outputs}
    return [_table(job, x, {slip: axes[slip], "Fz": loads}) for x, slip in slips.items()]


def _combined_tables(job: ExportJob, outputs: Iterable[str]) -> list[LookUpTable]:
    if not {"Fx", "Fy"} <= set(job.tyre.outputs):
        return []
    count = min(max(round(job.options.points * _COMBINED_SHARE) | 1, 5), _MOST_COMBINED)
    axes = {"kappa": _slip_axis(job.slips, count), "alpha": _slip_axis(_angles(job), count)}
    axes["Fz"] = _load_axis(job, _COMBINED_LOADS)
    return [_table(job, output, axes) for output in outputs if output in job.tyre.outputs]


def _numbers(values: Iterable[float], separator: str = " ") -> str:
    return separator.join(f"{x:.12g}" for x in values)


def write_simulink(job: ExportJob) -> bytes:
    tables = _pure_tables(job) + _combined_tables(job, ("Fx", "Fy", "Mz"))
    _check(job, tables)
    first, slip = f"tyre.{tables[0].name}", OUTPUTS[tables[0].output].slip
    lines = job.comments(
        "%",
        "Each field of the structure tyre holds a table and its breakpoints, in input order. If "
        "the variable block holds the path or handle of an n-D Lookup Table, that block is set to "
        f"{first}, with inputs {slip} and Fz.",
    )
    lines.append("tyre = struct();")
    for table in tables:
        field = f"tyre.{table.name}"
        lines += [f"{field}.{name} = [{_numbers(axis)}];" for name, axis in table.axes.items()]
        pages = table.values.reshape(*table.values.shape[:2], -1)
        for page in range(pages.shape[2]):
            place = f"(:, :, {page + 1})" if page else ""
            lines += [f"{field}.table{place} = [", *map(_numbers, pages[:, :, page]), "];"]
    lines += [
        "if exist('block', 'var')",
        "    set_param(block, 'NumberOfTableDimensions', '2', ...",
        "        'BreakpointsSpecification', 'Explicit values', ...",
        f"        'BreakpointsForDimension1', '{first}.{slip}', ...",
        f"        'BreakpointsForDimension2', '{first}.Fz', 'Table', '{first}.table', ...",
        "        'InterpMethod', 'Linear point-slope', 'ExtrapMethod', 'Clip');",
        "end",
    ]
    return text_file(lines)


def _note_pure_only(job: ExportJob, advice: str) -> None:
    if {"Fx", "Fy"} <= set(job.tyre.outputs):
        job.note("pure-slip-only", f"The tables are for pure slip. {advice}")


def write_modelica(job: ExportJob) -> bytes:
    body, tables = [], _pure_tables(job)
    _check(job, tables)
    for table in tables:
        (slip, slips), (_, loads) = table.axes.items()
        body += [
            f"double {table.name}({len(slips) + 1},{len(loads) + 1}) # u1 is {slip}, u2 is Fz",
            _numbers([0, *loads]),
            *map(_numbers, np.column_stack([slips, table.values])),
        ]
    _note_pure_only(job, "For combined slip, export an FMU.")
    usage = (
        "For Modelica.Blocks.Tables.CombiTable2Ds, set tableOnFile=true, fileName, tableName and "
        "extrapolation=Modelica.Blocks.Types.Extrapolation.HoldLastPoint."
    )
    return text_file(["#1", *job.comments("#", usage), *body])


def write_carsim(job: ExportJob) -> bytes:
    body, tables = [], []
    for output in (name for name in ("Fx", "Fy", "Mz") if name in job.tyre.outputs):
        name, sign = OUTPUTS[output].slip, -1 if output == "Fy" else 1
        reach = max(map(abs, job.slips if name == "kappa" else _angles(job)))
        half = _slip_axis((0.0, reach), job.options.points // 2 + 1)
        axes = {name: np.concatenate([-half[:0:-1], half]), "Fz": _load_axis(job, _LOADS)}
        both = _table(job, output, axes).values
        # One curve serves both signs of slip. The odd part is the closest such curve.
        odd = _short((both - both[::-1]) / 2, 7)
        if name == "kappa" and math.prod(job.slips) >= 0:  # Only one side counts.
            side = np.sign(axes[name] * sum(job.slips))[:, None]
            odd = np.where(side > 0, both, -both[::-1]) * abs(side)
        tables.append(LookUpTable(output, axes, odd))
        slips = np.degrees(half) if name == "alpha" else half
        rows = np.column_stack([slips, sign * odd[len(half) - 1 :, 1:] + 0.0])[1:]
        rows = np.vstack([rows, [1.01 * slips[-1], *rows[-1, 1:]]])  # This stops extrapolation.
        body += [f"{output.upper()}_TIRE_CARPET 2D_FROM_ZERO", _numbers([0, *axes["Fz"][1:]], ", ")]
        body += [*(_numbers(row, ", ") for row in rows), "ENDTABLE"]
        body += [f"MU_REF_{output[1].upper()} 1.0"] if output[0] == "F" else []
    _check(job, tables)
    job.note(
        "symmetric-only",
        "CarSim has one curve for both signs of slip, so offsets and asymmetry are averaged out. "
        "The forces are for a road of friction 1.0.",
    )
    _note_pure_only(job, "CarSim combines them by its own method.")
    comments = [line.encode("ascii", "replace").decode() for line in job.comments("!")]
    return text_file(["PARSFILE", *comments, *body, "END"])


def write_csv(job: ExportJob) -> bytes:
    """One row for each point and no comments, so that any program reads it."""
    tables = _combined_tables(job, job.tyre.outputs)
    if not tables:
        axes = _pure_tables(job)[0].axes
        tables = [_table(job, output, axes) for output in job.tyre.outputs]
    _check(job, tables)
    axes = tables[0].axes
    columns = dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij"), strict=True))
    if job.options.camber:
        columns["gamma"] = np.full_like(columns["Fz"], job.options.camber)
    columns |= {table.output: table.values for table in tables}
    rows = np.column_stack([column.ravel(order="F") for column in columns.values()])
    return text_file([",".join(columns), *(_numbers(row, ",") for row in rows.tolist())])
