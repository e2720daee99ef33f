# Made by docs/make_reference.py. Do not edit.
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

import pandas as pd

from fitter.api.converting import convert as convert
from fitter.api.converting import sample as sample
from fitter.api.driving import RealTime as RealTime
from fitter.api.exporting import Export as Export
from fitter.api.fitting import AnyModel
from fitter.api.partners import Resolver
from fitter.errors import DataError as DataError
from fitter.errors import FitterError as FitterError
from fitter.errors import NotFoundError as NotFoundError
from fitter.errors import SimulationError as SimulationError
from fitter.errors import StoreError as StoreError
from fitter.findings import Finding as Finding
from fitter.measurement import DataLike, TableLike
from fitter.measurement import Measurement as Measurement
from fitter.options import Quantity
from fitter.project.project import Project as Project
from fitter.project.sharing import Exported as Exported
from fitter.project.sharing import Trace as Trace
from fitter.readers.inspection import Inspection as Inspection
from fitter.report.curves import Subject
from fitter.report.picture import Picture
from fitter.results.comparison import Comparison as Comparison
from fitter.results.critical_steps import CriticalSteps as CriticalSteps
from fitter.results.draws import Draws as Draws
from fitter.results.figures import Estimate as Estimate
from fitter.results.fit import Fit as Fit
from fitter.results.fit import SetLike
from fitter.results.goodness import Score as Score
from fitter.results.handling import Handling as Handling
from fitter.results.handling import HandlingStudy as HandlingStudy
from fitter.results.identification import Identification as Identification
from fitter.results.lap import Lap as Lap
from fitter.results.lap import LapStudy as LapStudy
from fitter.results.metrics import Metrics as Metrics
from fitter.results.run import Run as Run
from fitter.results.sweep_plan import Sweep as Sweep
from fitter.results.sweep_plan import SweepPlan as SweepPlan
from fitter.results.track import Track as Track
from fitter.results.track import TrackLike
from fitter.results.tuning import Tuning as Tuning
from fitter.results.validation import Validation as Validation
from fitter.store.merging import Merge as Merge
from fitter.tyres.model import Forces as Forces
from fitter.tyres.model import Model as Model
from fitter.tyres.point import Point as Point
from fitter.tyres.presets import preset as preset
from fitter.tyres.stages import Coefficient as Coefficient
from fitter.tyres.tyre import Tyre as Tyre
from fitter.vehicle.description.catalogue import RunLike, VehicleLike
from fitter.vehicle.description.catalogue import template as template
from fitter.version import __version__ as __version__

def compare(
    sets: Sequence[SetLike],
    load: Quantity | None = ...,
    *,
    camber: Quantity | None = ...,
    pressure: Quantity | None = ...,
    speed: Quantity | None = ...,
    vehicle: VehicleLike | None = ...,
    resolve: Resolver | None = ...,
    paths: bool = ...,
) -> Comparison:
    """Put sets side by side at one load, camber and pressure.

    A `speed` or a `vehicle` adds each set's stopping distances, with ABS and with locked wheels.
    The stops are from 100 km/h unless a speed is given. Their tyres have the comparison's pressure,
    and its camber if one is given.

    Parameters
    ----------
    sets : list of Fit, Tyre, str or path
        From 2 to 200 sets. Differences are taken from the first.
    load : float or str, optional
        The vertical load. Default for several sets: the first one's nominal load. [N]
    camber : float or str, optional
        The camber, such as "2 deg". Default: upright. [rad]
    pressure : float or str, optional
        The inflation pressure. Default: the first set's own. [Pa]
    speed : float or str, optional
        Add stopping distances from this speed: "50 km/h". [m/s]
    vehicle : str, path or dict, optional
        The vehicle for the stopping distances. Default: sedan, scaled to the load.
    resolve, paths : optional
        Look up stored sets by name, and allow references to files. See `simulate`.

    Returns
    -------
    Comparison
        Each set's characteristics, with their 95 % intervals.

    Examples
    --------
    >>> comparison = fitter.compare(["dry", "wet"], load="3 kN")
    >>> comparison.to_frame()["peak_friction"].round(2).to_dict()
    {'dry': 1.0, 'wet': 0.82}
    """

def critical_step(
    subject: SetLike,
    speed: Quantity = ...,
    vehicle: VehicleLike = ...,
    *,
    load: Quantity | None = ...,
    radius: Quantity | None = ...,
    inertia: Quantity | None = ...,
    resolve: Resolver | None = ...,
    paths: bool = ...,
) -> CriticalSteps:
    """Find the longest time step at which an explicit integrator can roll this tyre.

    Above it, the slip of a freely rolling wheel oscillates and grows. Use it to choose the step of
    another simulator; that of `simulate` is implicit, and always stable.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    speed : float or str, optional
        The road speed. Default: 100 km/h. [m/s]
    vehicle : str, path or dict, optional
        The vehicle: a built-in name or a TOML file. Default: sedan.
    load : float or str, optional
        The wheel's load. Default: the vehicle's. [N]
    radius : float or str, optional
        The wheel's radius. Default: the vehicle's. [m]
    inertia : float or str, optional
        The wheel's moment of inertia. Default: the vehicle's. [kg*m^2]
    resolve, paths : optional
        Look up stored sets by name, and allow references to files. See `simulate`.

    Returns
    -------
    CriticalSteps
        The steps [s] for Euler, RK2 and RK4, on the wheel that needs the shortest.

    Examples
    --------
    >>> steps = fitter.critical_step("dry", speed="60 km/h")
    >>> round(1000 * steps.predicted["euler"], 2)  # In ms
    4.45
    """

class _DrawOptions_no_count(TypedDict, total=False):
    seed: int | None
    """The random seed. Another one gives other draws."""

def draws(
    subject: SetLike, count: int | None = ..., **options: Unpack[_DrawOptions_no_count]
) -> Draws:
    """Draw tyres that a set's data allows, to check a design against all of them.

    Their spread covers the noise in the data, the formula's error of shape, and what is unknown
    beyond the measured slips. The first draws are the same for any `count`.

    Parameters
    ----------
    subject : Fit or path
        A fitted or identified set, or one that was converted or scaled from such a set.

    Returns
    -------
    Draws
        Physically valid tyres of the set's own model, each as likely as the next.

    Raises
    ------
    DataError
        If the set has no uncertainty, as a preset or a typed set has none.

    Examples
    --------
    >>> family = fitter.draws(fitter.fit("sample_data/rig_sweeps.csv"), 5)
    >>> len(family), family[0].model
    (5, 'load-dependent')
    """

def evaluate(
    tyre: SetLike,
    points: TableLike,
    *,
    slip_definition: str | None = ...,
    load: Quantity | None = ...,
    columns: Mapping[str, str | int] | str | Sequence[str] | None = ...,
    units: Mapping[str, str] | str | Sequence[str] | None = ...,
    star: bool = ...,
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
    slip_definition : str, optional
        How the points' slip ratio is defined: kappa, driving, braking or symmetric; each also as
        NAME-percent.
    load : float or str, optional
        The load, for points without one: 4kN. [N]
    columns : dict of str, optional
        Name a column by heading or number: {"slip": "SR", "load": 3, "force": "-Fy"}.
    units : dict of str, optional
        A column's unit: {"load": "kN"}.
    star : bool, default False
        Give the Magic Formula tan(alpha) and sin(gamma), and not the angles.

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

class _ExportOptions(TypedDict, total=False):
    loads: Quantity | Sequence[Quantity | None] | None
    """The load range of the file. Default: as measured. [N]"""
    slips: Quantity | Sequence[Quantity | None] | None
    """The slip ratio range of the file. Default: -1 to 1, or more if measured."""
    pressure: Quantity | None
    """The inflation pressure to export for. Default: the set's. [Pa]"""
    temperature: Quantity | None
    """The tread temperature to export for. Default: as tested. [degC]"""
    refit: bool | None
    """Refit where the simulator's formula differs (default)."""
    radius: Quantity | None
    """The unloaded radius, where the format needs one. [m]"""
    properties: Mapping[str, str | int] | str | Sequence[str] | None
    """tir, chrono, gazebo: a tyre property, such as WIDTH=225mm."""
    side: str | None
    """tir, chrono: the side that the tyre was measured for. Default: the set's, else left.
    (left | right | symmetric)"""
    base: DataLike | None
    """An existing file to copy. tir replaces only its longitudinal coefficients, and forzaeth
    only its tyre."""
    parameterisation: str | int | None
    """simscape, simintech: the block's mode, constant or load-dependent. simintech also has
    nominal."""
    k_nom: Quantity | None
    """simintech: the slip ratio of nominal traction. Default: the peak's."""
    load: Quantity | None
    """commonroad, gazebo, forzaeth: the wheel load to match the curve at. Default: nominal.
    [N]"""
    axle: str | None
    """forzaeth: the axle that gets this tyre. Default: both. (front | rear)"""
    road_friction: Quantity | None
    """chrono: your terrain's friction. Default: 0.8."""
    template: str | None
    """chrono: the Chrono tyre model to write. Default: the set's own, else pac02. (pac02 |
    pac89 | tmeasy | fiala)"""
    points: int | None
    """Tables: the number of slip values. Default: 201."""
    camber: Quantity | None
    """Tables: the camber angle. Default: 0. [rad]"""
    source_only: bool | None
    """fmu: do not compile a binary."""
    adjustable: bool | None
    """python, casadi, c: make the coefficients an argument of the function."""
    with_data: bool | None
    """json: include the measurements."""

def export_set(
    subject: SetLike,
    format: str | None = ...,
    path: str | os.PathLike[str] | None = ...,
    *,
    force: bool = ...,
    validation: Validation | None = ...,
    **options: Unpack[_ExportOptions],
) -> Export:
    """Write a set in the format of another simulator.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    format : str, optional
        One of tir, tir52, tir62, simscape, simintech, chrono, commonroad, gazebo, gazebo-classic,
        forzaeth, simulink, modelica, carsim, table, fmu, c, matlab, python, casadi, csv, json.
        Default: by the ending of `path`.
    path : str or path, optional
        The file to write. Without it, nothing is written.
    force : bool, default False
        Replace a file that exists.
    validation : Validation, optional
        A validation of the set, for the file to report.

    Returns
    -------
    Export
        The file's content, and the error that its format causes.

    Raises
    ------
    DataError
        If the format cannot hold the set, or does not take an option.
    FitterError
        If the file exists or cannot be written.

    Examples
    --------
    >>> export = fitter.export_set("wet", path="wet.tir", radius="316 mm")
    >>> export.format, export.error < 1
    ('tir', True)
    """

class _FitOptions_no_model(TypedDict, total=False):
    formula: str | None
    """Your own friction curve to fit, such as D*tanh(B*kappa)."""
    curve: str | None
    """Which force to fit, if the model has only one. Default: the one that the data sweeps.
    (longitudinal | lateral)"""
    fix: Mapping[str, Quantity] | str | Sequence[str] | None
    """Fix a coefficient: pCx1=1.6."""
    bounds: Mapping[str, Quantity | Sequence[Quantity | None]] | str | Sequence[str] | None
    """Bound a coefficient: pCx1=1.4:1.8."""
    peak_friction: Quantity | Sequence[Quantity | None] | None
    """Fix or bound the peak friction at the nominal load: 1.1, or 1.0:1.2."""
    peak_slip: Quantity | Sequence[Quantity | None] | None
    """Fix or bound the peak slip ratio at the nominal load: 0.12."""
    slip_stiffness: Quantity | Sequence[Quantity | None] | None
    """Fix or bound the slip stiffness per load at the nominal load: 22, as Kx/Fz."""
    locked_friction: Quantity | Sequence[Quantity | None] | None
    """Fix or bound the locked-wheel friction at the nominal load: 0.75."""
    lateral_friction: Quantity | Sequence[Quantity | None] | None
    """Fix or bound the peak lateral friction at the nominal load: 1.4."""
    cornering_stiffness: Quantity | Sequence[Quantity | None] | None
    """Fix or bound the cornering stiffness per load at the nominal load: 18, as |Ky|/Fz in
    1/rad."""
    fz_nom: Quantity | None
    """The nominal load. Default: the median load. [N]"""
    start: SetLike | int | None
    """A similar tyre's set. It gives the starting values, and what the data cannot determine."""
    loss: str | None
    """How errors count. Default: robust. With linear, the fit is plain least squares: no
    outlier rule, priors or weights. (robust | linear)"""
    focus: str | None
    """Give more weight to the rows that meet a condition, such as 'load < 900 N'."""
    symmetric: bool | None
    """Make the curves symmetric in positive and negative slip."""
    slip_offset: Quantity | None
    """What the sensor reads at zero slip: 0.02 for slip ratio, or 1.3deg for slip angle.
    Otherwise any offset is fitted as a horizontal shift."""
    longitudinal_relaxation: Quantity | None
    """The relaxation length of Fx, if known. [m]"""
    lateral_relaxation: Quantity | None
    """The relaxation length of Fy, if known. [m]"""
    keep_warm_up: bool | None
    """Fit the warm-up sweeps too."""
    no_lag: bool | None
    """Do not correct a lag of the force behind the slip."""
    keep_ripple: bool | None
    """Do not remove the force ripple of the turning wheel."""

class _ReadOptions(TypedDict, total=False):
    columns: Mapping[str, str | int] | str | Sequence[str] | None
    """Name a column by heading or number: slip=SR, load=3, force=-Fy."""
    units: Mapping[str, str] | str | Sequence[str] | None
    """A column's unit: load=kN."""
    gains: Mapping[str, Quantity] | str | Sequence[str] | None
    """A factor that turns a column of raw counts into its unit, or SI: speed=0.00022."""
    offsets: Mapping[str, Quantity] | str | Sequence[str] | None
    """A value to add to a column after any gain, in the column's unit: steer=-0.53."""
    rate: Quantity | None
    """The sample rate, if the file has no time column: 125Hz. [Hz]"""
    slip_definition: str | Sequence[str] | None
    """How the file defines slip ratio: kappa, driving, braking or symmetric; each also as
    NAME-percent."""
    axes: str | None
    """The file's axes. Default: sae if the load is negative, else iso. (iso | sae | adapted-
    sae | adapted-iso)"""
    load: Quantity | Sequence[Quantity] | None
    """The vertical load, if the file has no load column: 4kN. [N]"""
    slip: Quantity | Sequence[Quantity] | None
    """The slip ratio κ, if the file has no such column: -5%."""
    slip_angle: Quantity | Sequence[Quantity] | None
    """The slip angle, if the file has no such column: 4deg. [rad]"""
    camber: Quantity | Sequence[Quantity] | None
    """The camber, if the file has no such column: 2deg. [rad]"""
    radius: Quantity | None
    """The rolling radius, to compute slip ratio from wheel speed. [m]"""
    decimal: str | None
    """The decimal mark. (. | ,)"""
    encoding: str | None
    """The text's encoding, if misread: cp1251."""
    sheet: str | int | None
    """A workbook's sheet, by name or number, or all."""
    where: str | Sequence[str] | None
    """Use only the rows that meet a condition: 'load > 2 kN'."""
    skip_sweeps: str | int | None
    """Leave out these sweeps: 1-3,7."""
    source: str | Sequence[str] | None
    """Where the data comes from. (rig | fem | brush | log)"""
    tyre: str | int | None
    """Record the tyre's name."""
    size: str | int | None
    """Record the tyre's size."""
    surface: str | int | None
    """Record the surface."""
    pressure: Quantity | None
    """The inflation pressure. If the file has several, only rows at this one are used: 2.2bar.
    [Pa]"""
    speed: Quantity | None
    """Record the road speed: '60 km/h'. [m/s]"""
    temperature: Quantity | None
    """Record the temperature, in °C. [degC]"""

class _FitOptions_no_model_ReadOptions(_FitOptions_no_model, _ReadOptions): ...

def fit(
    data: DataLike,
    model: AnyModel = ...,
    *,
    name: str | None = ...,
    **options: Unpack[_FitOptions_no_model_ReadOptions],
) -> Fit:
    """Fit one tyre to measurements, and judge how far the result can be trusted.

    No starting values are needed. Nothing is stored; `Project.fit` does that.

    Every option may be left out. From `formula` to `symmetric` they describe the model and its
    constraints, from `slip_offset` to `keep_ripple` the rig, and from `columns` on the file.

    Parameters
    ----------
    data : path, DataFrame, dict of arrays or Measurement, or a list of them
        The measurements, as `read` takes them.
    model : str or Model subclass, default "auto"
        A model's name, such as "mf61". With "auto", it is chosen to suit the data.
    name : str, optional
        The name of the new set. Default: that of the first measurement.

    Returns
    -------
    Fit
        The tyre, with its 95 % intervals, its errors and a verdict. A poor fit is returned with the
        verdict "poor", and raises nothing.

    Raises
    ------
    DataError
        If the data cannot be read or is too little for the model, or an option is wrong.

    Examples
    --------
    >>> fit = fitter.fit("sample_data/rig_sweeps.csv")
    >>> fit.model, fit.verdict
    ('load-dependent', 'good')
    >>> round(fit.characteristics["peak_friction"].value, 1)
    1.1

    Choose the model, and fix one of its coefficients:

    >>> fit = fitter.fit("sample_data/winter/summer.csv", "constant", fix={"C": 1.6})
    >>> fit.coefficients["C"]
    1.6
    """

def fit_groups(
    data: DataLike,
    by: str | Sequence[str],
    model: AnyModel = ...,
    *,
    name: str | None = ...,
    **options: Unpack[_FitOptions_no_model_ReadOptions],
) -> list[Fit]:
    """Fit a separate tyre to each group of rows, such as each pressure or surface.

    Parameters
    ----------
    data : path, DataFrame, dict of arrays or Measurement, or a list of them
        The measurements, as `read` takes them.
    by : str or list of str
        What tells the groups apart: columns, channels or conditions, or "file", "sheet" or "sweep".
    model : str or Model subclass, default "auto"
        A model's name, such as "mf61". With "auto", it is chosen to suit the data.
    name : str, optional
        What each set's name begins with, before the label of its group.

    Returns
    -------
    list of Fit
        One for each group.

    Raises
    ------
    DataError
        If any group cannot be fitted. The message names it.

    Examples
    --------
    >>> files = ["sample_data/winter/summer.csv", "sample_data/winter/studless.csv"]
    >>> for fit in fitter.fit_groups(files, by="file"):
    ...     print(fit.name, round(fit.characteristics["peak_friction"].value, 1))
    file=summer 0.2
    file=studless 0.4
    """

class _HandlingOptions_no_vehicle(TypedDict, total=False):
    speed: Quantity | None
    """The speed for the understeer gradient, cornering limit and g-g diagram. Default: 80
    km/h. [m/s]"""
    load: Quantity | None
    """Scale the vehicle to this mean static load per wheel. [N]"""
    pressure: Quantity | Sequence[Quantity] | None
    """Inflation pressure: one for all results, or several to compare on the skidpad. Default:
    compare the measured ones. [Pa]"""
    camber: Quantity | Sequence[Quantity] | None
    """Static camber, negative with the tops inwards: one for all results, or several to
    compare on the skidpad. Default: compare the measured ones. [rad]"""
    lateral: SetLike | int | None
    """The set to take Fy and Mz from, if the tyre has only Fx. Default: assume that Fy follows
    the same curve as Fx."""

def handling(
    sets: SetLike | Sequence[SetLike],
    vehicle: VehicleLike | None = ...,
    *,
    resolve: Resolver | None = ...,
    paths: bool = ...,
    **options: Unpack[_HandlingOptions_no_vehicle],
) -> HandlingStudy:
    """Rank sets by how one vehicle handles on each.

    The skidpad is also timed over the measured pressures and cambers, or over those given.

    Parameters
    ----------
    sets : Fit, Tyre, str or path, or a list of them
        The sets. Text is the name of a preset, or a file that holds a set.
    resolve, paths : optional
        Look up stored sets by name, and allow references to files. See `simulate`.

    Returns
    -------
    HandlingStudy
        For each set: the understeer gradient, the cornering limit, the g-g diagram, and the Formula
        Student skidpad and 75 m times.

    Examples
    --------
    >>> study = fitter.handling(["dry", "wet"], "formula-student")
    >>> [round(each.skidpad_time.value, 1) for each in study]
    [6.2, 6.8]
    """

class _IdentifyOptions_no_vehicle(TypedDict, total=False):
    start: SetLike | int | None
    """A set whose curve shape is kept, so that only grip and stiffness are fitted."""
    fix: Mapping[str, str | int] | str | Sequence[str] | None
    """Fix a parameter, such as steer_delay at 20 ms or rear.PCY1 at 1.4."""
    free: str | int | Sequence[str | int] | None
    """Fit a parameter even though the vehicle file gives it, such as yaw_inertia."""

class _LogOptions(TypedDict, total=False):
    columns: Mapping[str, str | int] | str | Sequence[str] | None
    """Name a column by heading or number: yaw_rate=gyro, steer_command=4, ay=-acc."""
    units: Mapping[str, str] | str | Sequence[str] | None
    """A column's unit: speed=km/h."""
    gains: Mapping[str, Quantity] | str | Sequence[str] | None
    """A factor that turns a column of raw counts into its unit, or SI: speed=0.00022."""
    offsets: Mapping[str, Quantity] | str | Sequence[str] | None
    """A value to add to a column after any gain, in the column's unit: steer=-0.53."""
    rate: Quantity | None
    """The sample rate, if the file has no time column: 125Hz. [Hz]"""
    axes: str | None
    """The file's axes: in sae, y is to the right. Default: iso. (iso | sae | adapted-sae |
    adapted-iso)"""
    decimal: str | None
    """The decimal mark. (. | ,)"""
    encoding: str | None
    """The text's encoding, if misread: cp1251."""
    sheet: str | int | None
    """A workbook's sheet, by name or number, or all."""
    where: str | Sequence[str] | None
    """Use only the rows that meet a condition: 't > 60 s'."""
    tyre: str | int | None
    """Record the tyre's name."""
    size: str | int | None
    """Record the tyre's size."""
    surface: str | int | None
    """Record the surface."""
    pressure: Quantity | None
    """Record the tyres' pressure: 2.2bar. [Pa]"""
    temperature: Quantity | None
    """Record the temperature, in °C. [degC]"""

class _IdentifyOptions_no_vehicle_LogOptions(_IdentifyOptions_no_vehicle, _LogOptions): ...

def identify(
    data: DataLike,
    vehicle: VehicleLike | None = ...,
    *,
    name: str | None = ...,
    paths: bool = ...,
    **options: Unpack[_IdentifyOptions_no_vehicle_LogOptions],
) -> Identification:
    """Find a front and a rear tyre from logs of a vehicle, where there is no rig data.

    The lateral curves need the steering, with either speed and yaw rate or position and heading.
    The longitudinal curves need wheel speeds. Nothing is stored; `Project.identify` does that.

    Parameters
    ----------
    data : path, DataFrame, dict of arrays or Measurement, or a list of them
        Logs of one vehicle, as `read_log` takes them.
    vehicle : str, path or dict
        A built-in name, a TOML file, or such a file's content. Its `body` needs `mass` [kg],
        `wheelbase` [m] and `front_share`, which is the front axle's share of the weight.
    name : str, optional
        The sets are called NAME-front and NAME-rear. Default: the name of the first log.
    paths : bool, default True
        For servers: False forbids `vehicle` to name a file.

    Returns
    -------
    Identification
        Both sets, the vehicle as it was found, and a verdict.

    Raises
    ------
    DataError
        If no vehicle is given, or the logs lack the channels that are needed.

    Examples
    --------
    >>> found = fitter.identify("sample_data/track_log.csv", "sample_data/track_car.toml")
    >>> round(found.front.characteristics["lateral_friction"].value, 1)
    1.3
    """

def inspect(data: DataLike, **options: Unpack[_ReadOptions]) -> list[Inspection]:
    """Show how each input is read, so that it can be checked before a fit.

    Parameters
    ----------
    data : path, DataFrame, dict of arrays or Measurement, or a list of them
        Tyre measurements or vehicle logs.

    Returns
    -------
    list of Inspection
        For each input: its columns, units, ranges, sweeps and the rows left out.

    Examples
    --------
    >>> (found,) = fitter.inspect("sample_data/rig_sweeps.csv")
    >>> found.measurement.reading.columns["Fz"]
    'Fz [N]'
    """

class _LapOptions_no_track_no_vehicle(TypedDict, total=False):
    vary: Mapping[str, str | int] | str | Sequence[str] | None
    """Sweep a vehicle's setting: front.pressure=70:100kPa:4, body.mass=260,280."""
    load: Quantity | None
    """Scale the vehicle to this mean static load per wheel. [N]"""
    ends: str | None
    """Whether the track is a circuit. Default: closed if its ends meet. (closed | open)"""
    start_speed: Quantity | None
    """The initial speed. Default: a flying lap if the track is closed, else from rest. [m/s]"""
    lateral: SetLike | int | None
    """The set to take Fy and Mz from, if the tyre has only Fx. Default: assume that Fy follows
    the same curve as Fx."""

class _TrackOptions(TypedDict, total=False):
    columns: Mapping[str, str | int] | str | Sequence[str] | None
    """Name a column of the track by heading or number: x=1, curvature=bend."""
    units: Mapping[str, str] | str | Sequence[str] | None
    """A column's unit: x=ft."""
    rate: Quantity | None
    """The sample rate, if the file has no time column: 125Hz. [Hz]"""
    decimal: str | None
    """The decimal mark. (. | ,)"""
    encoding: str | None
    """The text's encoding, if misread: cp1251."""
    sheet: str | int | None
    """A workbook's sheet, by name or number, or all."""
    where: str | Sequence[str] | None
    """Use only the rows that meet a condition: 'lap = 3'."""

class _LapOptions_no_track_no_vehicle_TrackOptions(
    _LapOptions_no_track_no_vehicle, _TrackOptions
): ...

def lap(
    sets: SetLike | Sequence[SetLike],
    track: TrackLike | None = ...,
    vehicle: VehicleLike | None = ...,
    *,
    resolve: Resolver | None = ...,
    paths: bool = ...,
    **options: Unpack[_LapOptions_no_track_no_vehicle_TrackOptions],
) -> LapStudy:
    """Time sets and vehicle setups on a track, with a quasi-steady lap simulation.

    Parameters
    ----------
    sets : Fit, Tyre, str or path, or a list of them
        The sets. Text is the name of a preset, or a file that holds a set.
    track : str, path, DataFrame, dict of arrays, Measurement or Track, optional
        The line to drive: `x` and `y` [m], `latitude` and `longitude`, or `distance` [m] and
        `curvature` [1/m], positive to the left. It may also be a vehicle's log, or the `track` of
        an earlier result. Default: the built-in "autocross".
    vary : dict, optional
        Values to try for settings of the vehicle, as in `{"front.pressure": "70:100 kPa:4",
        "body.mass": [260, 280]}`. Every combination is timed.
    resolve, paths : optional
        Look up stored sets by name, and allow references to files. See `simulate`.

    Returns
    -------
    LapStudy
        A `Lap` for each set with each setup. Its `best` is the fastest.

    Raises
    ------
    DataError
        If the vehicle cannot drive the line, or there are over 1,000 laps to time.

    Examples
    --------
    >>> study = fitter.lap(["dry", "wet"], vehicle="formula-student")
    >>> study.best.name, round(study.best.lap_time.value)
    ('dry', 39)
    """

class _MetricsOptions(TypedDict, total=False):
    loads: Quantity | Sequence[Quantity] | None
    """A load, or LOW:HIGH:COUNT. Default: the nominal load. [N]"""
    cambers: Quantity | Sequence[Quantity] | None
    """A camber, such as '2 deg', or 0:4deg:5. Default: upright. [rad]"""
    pressures: Quantity | Sequence[Quantity] | None
    """An inflation pressure, or LOW:HIGH:COUNT. Default: the set's own. [Pa]"""

def metrics(subject: SetLike, **options: Unpack[_MetricsOptions]) -> Metrics:
    """Tabulate a set's stiffnesses, peaks, pneumatic trail and load sensitivity.

    They are taken at every combination of the loads, cambers and pressures.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.

    Returns
    -------
    Metrics
        Each figure with its 95 % interval, and its value in the data where that is known.

    Examples
    --------
    >>> fit = fitter.fit("sample_data/rig_sweeps.csv")
    >>> table = fitter.metrics(fit, loads=["2 kN", "6 kN"])
    >>> table.figures["peak_friction"].value.round(1)
    array([1.2, 1.1])
    """

class _PlanOptions_no_sweeps(TypedDict, total=False):
    fresh: bool | None
    """Plan for an unmeasured tyre that is similar to this set."""
    loads: Quantity | Sequence[Quantity] | None
    """A load that the rig can set, or LOW:HIGH:COUNT. Default: five over the set's range. [N]"""
    cambers: Quantity | Sequence[Quantity] | None
    """A camber that the rig can set, such as '2 deg'. [rad]"""
    pressures: Quantity | Sequence[Quantity] | None
    """A pressure that the rig can set. [Pa]"""
    slips: Quantity | Sequence[Quantity | None] | None
    """The rig's range of slip ratio: -0.3:0.2. Default: as far as lock, if needed."""
    slip_angles: Quantity | Sequence[Quantity | None] | None
    """The rig's range of slip angle: -12:12deg. [rad]"""

def plan(
    subject: SetLike, sweeps: int | None = ..., **options: Unpack[_PlanOptions_no_sweeps]
) -> SweepPlan:
    """Choose the sweeps that would improve a set's accuracy most.

    The options say what the rig can set. With none, the first sweep is the one that the set advises
    under "Measure next".

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set. With `fresh`, it stands for a similar tyre that has not been measured.

    Returns
    -------
    SweepPlan
        The sweeps in running order, each with the accuracy to expect after it.

    Examples
    --------
    >>> plan = fitter.plan("dry", sweeps=6, loads=["2 kN", "4 kN"])
    >>> len(plan), sorted({sweep.Fz for sweep in plan})
    (6, [2000.0, 4000.0])
    """

def plot(
    subject: Subject,
    path: str | os.PathLike[str] | None = ...,
    *,
    force: bool = ...,
    slip_definition: str | None = ...,
    load: Quantity | None = ...,
    camber: Quantity | None = ...,
    pressure: Quantity | None = ...,
    view: str | None = ...,
) -> Picture:
    """Draw a set over its data, several sets together, or another result.

    A set has the views "longitudinal", "cornering" and "combined", as far as its outputs allow. A
    `load`, `camber` or `pressure` holds in every panel.

    Parameters
    ----------
    subject : set, list of sets, or result
        A set as `simulate` takes it, or a `Score`, `Run`, `Identification`, `Metrics`,
        `HandlingStudy`, `LapStudy`, `SweepPlan` or `Draws`.
    path : str or path, optional
        A file to write, ending in .png, .svg or .pdf.
    force : bool, default False
        Replace a file that exists.
    slip_definition : str, optional
        The definition of slip ratio to plot: kappa, driving, braking or symmetric; each also as
        NAME-percent.
    load : float or str, optional
        The vertical load. Default for several sets: the first one's nominal load. [N]
    camber : float or str, optional
        The camber, such as "2 deg". Default: upright. [rad]
    pressure : float or str, optional
        The inflation pressure. Default: the first set's own. [Pa]
    view : str, optional
        Plot only this view of a set. (longitudinal | cornering | combined)

    Returns
    -------
    matplotlib.figure.Figure
        It shows in a notebook, and opens no window.

    Examples
    --------
    >>> figure = fitter.plot(["dry", "wet"], "roads.png")
    >>> figure.axes[0].get_ylabel()
    'Friction Fx/Fz'
    """

def read(data: DataLike, **options: Unpack[_ReadOptions]) -> list[Measurement]:
    """Read tyre measurements, and convert them to SI units and ISO signs.

    Columns, units and axes are recognised from the file. `inspect` shows what was decided, and the
    options overrule it.

    Parameters
    ----------
    data : path, DataFrame, dict of arrays or Measurement, or a list of them
        The path "-" is standard input. Columns of floats that need no conversion are shared with
        the input, not copied.

    Returns
    -------
    list of Measurement
        One for each input. A file with tables over different axes gives one for each table. Rows
        that are given twice count once. An input with no row that meets `where` is left out, if
        others have some.

    Raises
    ------
    DataError
        If a column or a unit cannot be recognised, no row is left, or the data is a vehicle's log.

    Examples
    --------
    >>> (data,) = fitter.read("sample_data/rig_sweeps.csv", where="load > 3 kN")
    >>> len(data), round(data["Fz"].max())
    (1391, 6072)
    """

def read_groups(
    data: DataLike, by: str | Sequence[str], **options: Unpack[_ReadOptions]
) -> dict[str, list[Measurement]]:
    """Read measurements, and sort their rows into groups.

    Parameters
    ----------
    data : path, DataFrame, dict of arrays or Measurement, or a list of them
        The measurements, as `read` takes them.
    by : str or list of str
        What tells the groups apart: columns, channels or conditions, or "file", "sheet" or "sweep".

    Returns
    -------
    dict of list of Measurement
        The data of each group, by a label such as "surface=wet, pressure=220 kPa".

    Examples
    --------
    >>> files = ["sample_data/winter/summer.csv", "sample_data/winter/studless.csv"]
    >>> list(fitter.read_groups(files, by="file"))
    ['file=summer', 'file=studless']
    """

def read_log(data: DataLike, **options: Unpack[_ReadOptions]) -> list[Measurement]:
    """Read logs of a vehicle, and convert them to SI units and ISO signs.

    Parameters
    ----------
    data : path, DataFrame, dict of arrays or Measurement, or a list of them
        The measurements, as `read` takes them.

    Returns
    -------
    list of Measurement
        One for each different input. It has a rising time `t` [s] and the channels that were
        recorded, such as `speed` [m/s] and `yaw_rate` [rad/s]. They are positive forwards and to
        the left. Slower channels are interpolated to the fastest.

    Raises
    ------
    DataError
        If it cannot be read as a vehicle's log.

    Examples
    --------
    >>> (log,) = fitter.read_log("sample_data/track_log.csv")
    >>> "yaw_rate" in log, round(log["speed"].max())
    (True, 32)
    """

class _ImportOptions(TypedDict, total=False):
    model: str | None
    """The tyre model. Default: the one that has these coefficients. (nominal | constant |
    load-dependent | brush | rational | burckhardt | dugoff | fiala | tmeasy | bakker87 |
    pacejka89 | pacejka94 | mf52 | mf61)"""
    fz_nom: Quantity | None
    """The nominal load. Default: 4000 N, or one at which the forces are plausible. [N]"""
    lateral: bool | None
    """Read a single-force model as Fy against slip angle, not as Fx."""
    slip_unit: str | None
    """The slip unit of a single-force model's coefficients. Default: rad or fraction. (rad |
    deg | fraction | percent)"""
    axle: str | None
    """The axle to read from a ForzaETH file. Default: both. (front | rear)"""

def read_set(
    path: str | os.PathLike[str], *, quiet: bool = ..., **options: Unpack[_ImportOptions]
) -> Fit:
    """Read a set from a file.

    Parameters
    ----------
    path : str or path
        A .tir file, our own JSON or CSV, another program's file, or a list of coefficients.
    quiet : bool, default False
        Do not log what had to be assumed. It is in the set's findings either way.

    Returns
    -------
    Fit

    Raises
    ------
    DataError
        If the file cannot be read, or holds no set.

    Examples
    --------
    >>> export = fitter.export_set("wet", path="wet.json")
    >>> fitter.read_set("wet.json").coefficients["D"]
    0.82
    """

def read_sets(path: str | os.PathLike[str], **options: Unpack[_ImportOptions]) -> list[Fit]:
    """Read every set in a file, such as the front and the rear tyre of a ForzaETH car.

    Parameters
    ----------
    path : str or path
        Any file that `read_set` reads.

    Returns
    -------
    list of Fit
        Nothing is logged; what had to be assumed is in their findings.

    Examples
    --------
    >>> export = fitter.export_set("wet", path="wet.json")
    >>> [fit.name for fit in fitter.read_sets("wet.json")]
    ['wet']
    """

def scale(
    subject: SetLike,
    factor: float | None = ...,
    *,
    peak_friction: float | None = ...,
    load: Quantity | None = ...,
    stopping_distance: Quantity | None = ...,
    speed: Quantity | None = ...,
    vehicle: VehicleLike | None = ...,
    brakes: str | None = ...,
    stiffness_factor: float = ...,
    remove_offsets: bool = ...,
    name: str | None = ...,
    resolve: Resolver | None = ...,
    paths: bool = ...,
) -> Fit:
    """Carry a set over to a road with more or less grip than the rig's belt.

    Friction is scaled as LMUX and LMUY scale it in a .tir file. Give one of `factor`,
    `peak_friction` and `stopping_distance`. Slip stiffness belongs to the tread rather than the
    road, so only `stiffness_factor` changes it.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    factor : float or str, optional
        The factor on the friction.
    peak_friction : float or str, optional
        The peak friction to reach, in place of a factor.
    load : float or str, optional
        The load at which the peak friction is reached. Default: the nominal load. [N]
    stopping_distance : float or str, optional
        A measured stopping distance to match, in place of a factor. [m]
    speed : float or str, optional
        The speed at the start of the measured stop. [m/s]
    vehicle : str, path or dict, optional
        The vehicle of the measured stop. Default: sedan.
    brakes : str, optional
        How the brakes were controlled in the measured stop. (abs | locked | open-loop | none)
    stiffness_factor : float or str, default 1.0
        The factor on the slip stiffness.
    remove_offsets : bool, default False
        Remove the force offsets at zero slip.
    name : str, optional
        The name of the new set. Default: NAME-scaled.
    resolve, paths : optional
        How other sets and files are found, as in `simulate`.

    Returns
    -------
    Fit
        The new set. It keeps the verdict, the uncertainty and the accuracy of the old one. Any
        offsets that are removed count against that accuracy.

    Raises
    ------
    DataError
        If the target needs a factor outside 0.01 to 10.

    Examples
    --------
    >>> road = fitter.scale("dry", peak_friction=0.7)
    >>> road.name, round(road.options["factor"], 2)
    ('dry-scaled', 0.7)
    """

class _RigOptions(TypedDict, total=False):
    slip_offset: Quantity | None
    """What the sensor reads at zero slip: 0.02 for slip ratio, or 1.3deg for slip angle.
    Otherwise any offset is fitted as a horizontal shift."""
    longitudinal_relaxation: Quantity | None
    """The relaxation length of Fx, if known. [m]"""
    lateral_relaxation: Quantity | None
    """The relaxation length of Fy, if known. [m]"""
    keep_warm_up: bool | None
    """Fit the warm-up sweeps too."""
    no_lag: bool | None
    """Do not correct a lag of the force behind the slip."""
    keep_ripple: bool | None
    """Do not remove the force ripple of the turning wheel."""

class _RigOptions_ReadOptions(_RigOptions, _ReadOptions): ...

def score(subject: SetLike, data: DataLike, **options: Unpack[_RigOptions_ReadOptions]) -> Score:
    """Judge a set against measurements, without changing it.

    The rows are prepared and judged as for a fit. If they are the set's own data, they are prepared
    with the options of its fit.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    data : path, DataFrame, dict of arrays or Measurement, or a list of them
        The measurements, as `read` takes them.

    Returns
    -------
    Score
        The errors by load and by output, and a verdict.

    Examples
    --------
    >>> fitter.score("wet", "sample_data/rig_sweeps.csv").verdict
    'poor'
    """

def simulate(
    subject: SetLike,
    vehicle: VehicleLike | None = ...,
    run: RunLike | None = ...,
    *,
    estimate_error: bool = ...,
    resolve: Resolver | None = ...,
    paths: bool = ...,
    speed: Quantity | None = ...,
    gear: str | int | None = ...,
    grade: Quantity | None = ...,
    friction: Quantity | None = ...,
    step: Quantity | None = ...,
    lateral: SetLike | int | None = ...,
    brakes: str | os.PathLike[str] | Mapping[str, Any] | None = ...,
    duration: Quantity | None = ...,
    until: str | int | None = ...,
    steer: Quantity | None = ...,
    radius: Quantity | None = ...,
    hold_speed: bool | None = ...,
    straight: bool | None = ...,
    trace: DataLike | None = ...,
    replay: bool | None = ...,
    interval: Quantity | None = ...,
    **changes: Any,
) -> Run:
    """Simulate a vehicle manoeuvre with this tyre.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    vehicle : str, path or dict, optional
        A built-in name, a TOML file, or such a file's content. "identified" is the vehicle that the
        set was identified with. Default: "sedan", or "identified" for a `replay`.
    run : str, path or dict, optional
        The manoeuvre and the road, given in the same ways. Default: "brake", which is a stop from
        100 km/h. With `trace` or `hold_speed`, no run is needed.
    estimate_error : bool, default True
        Repeat the run at half the step, to estimate its integration error.
    resolve : callable, optional
        Looks up a stored set by name, such as `Project.get`. It is needed only if the vehicle or
        the run names a stored set, for a wheel or for a patch of road.
    paths : bool, default True
        For servers: False forbids the vehicle and the run to refer to files. It does not restrict
        what `resolve` opens.
    speed : float or str, optional
        The initial speed, such as "80 km/h". [m/s]
    gear : str, optional
        The gear: a number, auto or neutral.
    grade : float or str, optional
        The road gradient, positive uphill: "8 %" or "5 deg". [rad]
    friction : float or str, optional
        Road friction, as a factor on the tyre's forces.
    step : float or str, optional
        The integration step. Default: 1 ms. [s]
    lateral : Fit, Tyre or str, optional
        The set to take Fy and Mz from, if the tyre has only Fx. Default: assume that Fy follows the
        same curve as Fx.
    brakes : str, path or dict, optional
        Brake control: abs, locked, open-loop or none. Default: the run's, else an ideal ABS.
    duration : float or str, optional
        End the run at this time at the latest. [s]
    until : str, optional
        End the run at "rest", at its "limit", at a speed, or at a distance such as "75 m".
    steer : float or str, optional
        The road-wheel steer angle, positive to the left, such as "2 deg". [rad]
    radius : float or str, optional
        The radius of a circle to follow. Negative turns right. [m]
    hold_speed : bool, default False
        Keep the speed until the brake is pressed.
    straight : bool, default False
        Hold the vehicle straight, as on rails.
    trace : path or table, optional
        A log whose steering and speed, or else pedals, the vehicle follows.
    replay : bool, default False
        Replay the log that the set was identified from, on the identified vehicle.
    interval : float or str, optional
        The time step of the output. [s]
    **changes
        Any other key of a run's TOML file, to replace the run's own value.

    Returns
    -------
    Run
        The distance and other figures, and the time series.

    Raises
    ------
    DataError
        If a setting is wrong, or a set with no Fx is driven straight.
    SimulationError
        If the run diverges or never ends.

    Examples
    --------
    >>> round(fitter.simulate("dry", speed="80 km/h").distance)
    26
    >>> round(fitter.simulate("dry", speed="80 km/h", brakes="locked", grade="-5 %").distance)
    30
    """

def tune_abs(
    subject: SetLike,
    vehicle: VehicleLike = ...,
    run: RunLike = ...,
    *,
    resolve: Resolver | None = ...,
    paths: bool = ...,
    speed: Quantity | None = ...,
    gear: str | int | None = ...,
    grade: Quantity | None = ...,
    friction: Quantity | None = ...,
    step: Quantity | None = ...,
    lateral: SetLike | int | None = ...,
    **changes: Any,
) -> Tuning:
    """Find the brake and ABS settings that stop shortest without locking a wheel.

    The run gives the speed, the road and the brakes' hardware.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    vehicle : str, path or dict, optional
        The vehicle: a built-in name, a TOML file, or identified for the one found from a log.
        Default: sedan.
    run : str, path or dict, optional
        The manoeuvre: a built-in name or a TOML file. Default: brake.
    resolve, paths : optional
        Look up stored sets by name, and allow references to files. See `simulate`.
    speed : float or str, optional
        The initial speed, such as "80 km/h". [m/s]
    gear : str, optional
        The gear: a number, auto or neutral.
    grade : float or str, optional
        The road gradient, positive uphill: "8 %" or "5 deg". [rad]
    friction : float or str, optional
        Road friction, as a factor on the tyre's forces.
    step : float or str, optional
        The integration step. Default: 1 ms. [s]
    lateral : Fit, Tyre or str, optional
        The set to take Fy and Mz from, if the tyre has only Fx. Default: assume that Fy follows the
        same curve as Fx.
    **changes
        Any other key of a run's TOML file, to replace the run's own value.

    Returns
    -------
    Tuning
        The settings, and their stop beside an untuned and a locked one.

    Examples
    --------
    >>> tuning = fitter.tune_abs("wet", speed="50 km/h")
    >>> round(tuning.distance), round(tuning.locked_distance)
    (13, 16)
    """

def typed_set(
    coefficients: Mapping[str, float] | Sequence[str],
    model: str | None = ...,
    fz_nom: Quantity | None = ...,
    lateral: bool = ...,
    formula: str | None = ...,
    slip_unit: str | None = ...,
) -> Fit:
    """Make a set from coefficients that you have, such as those in a paper.

    Parameters
    ----------
    coefficients : dict of float, or list of str
        Values by name, or texts such as "B=10". Names may be spelled as in a .tir file or as in
        Pacejka's book, such as `p_Dx1`. They imply the model.
    model : str, optional
        The tyre model. Default: the one that has these coefficients. (nominal | constant | load-
        dependent | brush | rational | burckhardt | dugoff | fiala | tmeasy | bakker87 | pacejka89 |
        pacejka94 | mf52 | mf61)
    fz_nom : float or str, optional
        The nominal load. Default: 4000 N, or one at which the forces are plausible. [N]
    lateral : bool, default False
        Read a single-force model as Fy against slip angle, not as Fx.
    formula : str, optional
        Your own friction curve in place of a model, such as D*tanh(B*kappa).
    slip_unit : str, optional
        The slip unit of a single-force model's coefficients. Default: rad or fraction. (rad | deg |
        fraction | percent)

    Returns
    -------
    Fit
        It has no intervals and no verdict.

    Raises
    ------
    DataError
        If the names fit no model, or the values give no possible tyre.

    Examples
    --------
    >>> typed = fitter.typed_set({"B": 10, "C": 1.9, "D": 1.1, "E": 0.97})
    >>> typed.model, round(typed.characteristics["peak_friction"].value, 2)
    ('constant', 1.1)
    """

def validate(
    subject: SetLike,
    vehicle: VehicleLike | None = ...,
    *,
    speed: Quantity | None = ...,
    measured: DataLike | None = ...,
    run: RunLike | None = ...,
    resolve: Resolver | None = ...,
    paths: bool = ...,
) -> Validation:
    """Check a set in a vehicle: in a launch, two stops and, if it has Fy, two turns.

    Each run is repeated on a tyre that follows the set's own data, which checks only that the two
    agree. To test the set on a road, give a `measured` run and the `vehicle` that made it.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set. One from `Project.get` needs `data=True`.
    vehicle : str, path or dict, optional
        The vehicle: a built-in name, a TOML file, or identified for the one found from a log.
        Default: a generic car, scaled to the set's loads.
    speed : float or str, optional
        The initial speed of the stops. Default: 100 km/h. [m/s]
    measured : path or table, optional
        A log to compare with: time and speed, plus pedals or steering and yaw rate.
    run : str, path or dict, optional
        A run file with the road, gear and pedals of the measured run.
    resolve, paths : optional
        Look up stored sets by name, and allow references to files. See `simulate`.

    Returns
    -------
    Validation
        The runs, a verdict, and how large an error in the set they would have shown.

    Examples
    --------
    This data stops short of a locked wheel, so the locked stop is uncertain:

    >>> validation = fitter.validate(fitter.fit("sample_data/rig_sweeps.csv"))
    >>> validation.verdict
    'caution'
    >>> [trial.name for trial in validation.trials]
    ['launch', 'ABS stop', 'locked stop']
    """

def write_report(
    subject: SetLike,
    path: str | os.PathLike[str],
    *,
    validation: Validation | Mapping[str, Any] | None = ...,
    force: bool = ...,
    slip_definition: str | None = ...,
    load: Quantity | None = ...,
    camber: Quantity | None = ...,
    pressure: Quantity | None = ...,
) -> Path:
    """Write all that is known of a set as one HTML file, which needs no network.

    Parameters
    ----------
    subject : Fit, Tyre, str or path
        The set: a result, a bare tyre, the name of a preset, or a file that holds a set.
    path : str or path
        The file to write.
    validation : Validation or dict, optional
        A validation to include, or its record from `Project.validation`.
    force : bool, default False
        Replace a file that exists.
    slip_definition : str, optional
        The definition of slip ratio to plot: kappa, driving, braking or symmetric; each also as
        NAME-percent.
    load : float or str, optional
        The vertical load. Default for several sets: the first one's nominal load. [N]
    camber : float or str, optional
        The camber, such as "2 deg". Default: upright. [rad]
    pressure : float or str, optional
        The inflation pressure. Default: the first set's own. [Pa]

    Returns
    -------
    pathlib.Path
        The file that was written.

    Examples
    --------
    >>> fitter.write_report("dry", "dry.html").name
    'dry.html'
    """
