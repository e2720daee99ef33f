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
    """Compare sets with the first of them, all at one `load`, `camber` and `pressure`.

        By default they are upright, at the nominal load and the pressure of the first that has one.
        A `speed` or a `vehicle` adds each set's stopping distances, with ABS and with locked
        wheels.
        The defaults are 100 km/h, and `sedan` scaled to a mean wheel load of `load`. The wheels
        have
        that `pressure`, and lean so that each tyre has that `camber`, if one is given.

    Parameters
    ----------
    load : float or str, optional
        At this load. Several sets default to the first one's. [N]
    camber : float or str, optional
        At this camber, such as "2 deg". Default: upright. [rad]
    pressure : float or str, optional
        At this pressure. Default: the first set's own. [Pa]
    speed : float or str, optional
        Add stopping distances from this speed: "50 km/h". [m/s]
    vehicle : str, path or dict, optional
        The vehicle of the stops. Default: sedan, scaled to the load.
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
    """Return the steps above which Euler, RK2 and RK4 make a freely rolling wheel oscillate.

        The wheel's load, radius and inertia are the vehicle's, unless they are given.

    Parameters
    ----------
    speed : float or str, optional
        Default: 100 km/h. [m/s]
    vehicle : str, path or dict, optional
        A built-in name or a TOML file. Default: sedan.
    load : float or str, optional
        The wheel's load, in place of the vehicle's. [N]
    radius : float or str, optional
        The wheel's radius, likewise. [m]
    inertia : float or str, optional
        The wheel's moment of inertia, likewise. [kg*m^2]
    """

class _DrawOptions_no_count(TypedDict, total=False):
    seed: int | None
    """Another seed gives other draws."""

def draws(
    subject: SetLike, count: int | None = ..., **options: Unpack[_DrawOptions_no_count]
) -> Draws:
    """Return physical sets of a set's own model, each as likely as its data allows.

    Args:
        subject: A fitted or identified set, or one that was converted or scaled from such a set.
        count: How many to draw. The first ones are the same for any count.
        options: `seed` gives other draws.

    Returns:
        The draws. Their spread holds the data's noise, the formula's misfit, and what lies beyond
        the measured slips.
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
    """Return the points, in SI units, with every force and moment that the tyre has.

        `points` is a path, "-", a DataFrame or a mapping with `Fz` and `kappa`, and optionally
        `alpha`, `gamma`, `p`, `Vx` and the tread temperature `T` [°C]. They are SI and ISO unless a
        unit is stated: nothing is inferred, and no row is left out. With another `slip_definition`,
        the slip is read in that one and repeated in a column named for it. `load` stands in for a
        missing `Fz`. Points outside the set's ranges are counted in a warning.
        With `star`, a whole tyre takes tan α and sin γ in place of the angles.

    Parameters
    ----------
    slip_definition : str, optional
        The points' slip: kappa, driving, braking or symmetric; each also as NAME-percent.
    load : float or str, optional
        The load, for points without one: 4kN. [N]
    columns : dict of str, optional
        Name a column by heading or number: slip=SR, load=3, force=-Fy.
    units : dict of str, optional
        A column's unit: load=kN.
    star : bool, default False
        Use tan(alpha) and sin(gamma) in a whole tyre.
    """

class _ExportOptions(TypedDict, total=False):
    loads: Quantity | Sequence[Quantity | None] | None
    """Loads to hold for. Default: measured. [N]"""
    slips: Quantity | Sequence[Quantity | None] | None
    """Slips to hold for. Default: -1:1, or as far as the data went."""
    pressure: Quantity | None
    """The pressure at which to take the set. Default: its own. [Pa]"""
    temperature: Quantity | None
    """The tread temperature at which to take it. Default: as tested. [degC]"""
    refit: bool | None
    """Refit where the receiver's formula differs (default)."""
    radius: Quantity | None
    """The unloaded radius, where the format needs one. [m]"""
    properties: Mapping[str, str | int] | str | Sequence[str] | None
    """tir, chrono, gazebo: another value, such as WIDTH=225mm."""
    side: str | None
    """tir, chrono: the side that the tyre was measured for. Default: the set's, else left.
    (left | right | symmetric)"""
    base: DataLike | None
    """tir: put the longitudinal terms into a copy of this file, and keep the rest. forzaeth:
    likewise the tyre."""
    parameterisation: str | int | None
    """simscape, simintech: constant, load-dependent or, for simintech, nominal."""
    k_nom: Quantity | None
    """simintech: the slip of nominal traction. Default: peak."""
    load: Quantity | None
    """commonroad, gazebo, forzaeth: the load to match. Default: nominal. [N]"""
    axle: str | None
    """forzaeth: the axle that gets this tyre. Default: both. (front | rear)"""
    road_friction: Quantity | None
    """chrono: your terrain's friction. Default: 0.8."""
    template: str | None
    """chrono: its tyre model. Default: the set's own, else pac02. (pac02 | pac89 | tmeasy |
    fiala)"""
    points: int | None
    """Tables: the number of slips. Default: 201."""
    camber: Quantity | None
    """Tables: the camber. Default: 0. [rad]"""
    source_only: bool | None
    """fmu: do not compile a binary."""
    adjustable: bool | None
    """python, casadi, c: take the coefficients as an argument."""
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
    """Return the set in one of `fitter.export.FORMATS`, and write it to `path` if given.

    Without a format, the path's ending decides. The options are the fields of
    `ExportOptions`; quantities may be text with a unit. The file reports a `validation` of the set.
    """

class _FitOptions_no_model(TypedDict, total=False):
    formula: str | int | None
    """Fit your own friction curve instead, such as D*tanh(B*kappa)."""
    curve: str | None
    """Which curve a model of one force describes. Default: the one that the data sweeps.
    (longitudinal | lateral)"""
    fix: Mapping[str, Quantity] | str | Sequence[str] | None
    """Fix a coefficient: pCx1=1.6."""
    bounds: Mapping[str, Quantity | Sequence[Quantity | None]] | str | Sequence[str] | None
    """Bound a coefficient: pCx1=1.4:1.8."""
    peak_friction: Quantity | Sequence[Quantity | None] | None
    """Hold this at the nominal load, such as 1.0:1.2."""
    peak_slip: Quantity | Sequence[Quantity | None] | None
    """Hold this at the nominal load, such as 0.12."""
    slip_stiffness: Quantity | Sequence[Quantity | None] | None
    """Hold this at the nominal load, such as 22."""
    locked_friction: Quantity | Sequence[Quantity | None] | None
    """Hold this at the nominal load, such as 0.75."""
    lateral_friction: Quantity | Sequence[Quantity | None] | None
    """Hold this at the nominal load, such as 1.4."""
    cornering_stiffness: Quantity | Sequence[Quantity | None] | None
    """Hold this at the nominal load, such as 18 (per radian)."""
    fz_nom: Quantity | None
    """The nominal load. Default: the median load. [N]"""
    start: SetLike | int | None
    """Start from this set, and lean on it in gaps."""
    loss: str | None
    """linear is plain least squares: no outlier rule, priors or weights. Default: robust.
    (robust | linear)"""
    focus: str | int | None
    """The rows that matter most, such as 'load < 900 N'."""
    symmetric: bool | None
    """Fit a tyre that is the same both ways."""
    slip_offset: Quantity | None
    """What the slip sensor reads at zero slip: 0.02, or 1.3deg for the slip angle. Without it,
    a shift is the tyre's."""
    longitudinal_relaxation: Quantity | None
    """The relaxation length of Fx, if known. [m]"""
    lateral_relaxation: Quantity | None
    """The relaxation length of Fy, if known. [m]"""
    keep_warm_up: bool | None
    """Keep warm-up sweeps."""
    no_lag: bool | None
    """Do not allow for a force lag."""
    keep_ripple: bool | None
    """Keep the ripple of the turning wheel."""

class _ReadOptions(TypedDict, total=False):
    columns: Mapping[str, str | int] | str | Sequence[str] | None
    """Name a column by heading or number: slip=SR, load=3, force=-Fy."""
    units: Mapping[str, str | int] | str | Sequence[str] | None
    """A column's unit: load=kN."""
    gains: Mapping[str, Quantity] | str | Sequence[str] | None
    """Multiply a column of counts, to give its unit or SI: speed=0.00022."""
    offsets: Mapping[str, Quantity] | str | Sequence[str] | None
    """Then add this, in the same unit: steer=-0.53."""
    rate: Quantity | None
    """The rows a second of a file with no time: 125Hz. [Hz]"""
    slip_definition: str | Sequence[str] | None
    """kappa, driving, braking or symmetric; each also as NAME-percent."""
    axes: str | None
    """The file's axes. Default: sae if the load is negative, else iso. (iso | sae | adapted-
    sae | adapted-iso)"""
    load: Quantity | Sequence[Quantity] | None
    """The load of a file without one: 4kN. [N]"""
    slip: Quantity | Sequence[Quantity] | None
    """The slip κ of a file without one: -5%."""
    slip_angle: Quantity | Sequence[Quantity] | None
    """Likewise its slip angle: 4deg. [rad]"""
    camber: Quantity | Sequence[Quantity] | None
    """Likewise its camber: 2deg. [rad]"""
    radius: Quantity | None
    """Rolling radius, for slip from wheel speed. [m]"""
    decimal: str | None
    """The decimal mark. (. | ,)"""
    encoding: str | int | None
    """The text's encoding, if misread: cp1251."""
    sheet: str | int | None
    """A workbook's sheet, by name or number, or all."""
    where: str | int | Sequence[str | int] | None
    """Keep these rows: 'load > 2 kN'."""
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
    """Record the pressure, or choose it among the file's: 2.2bar. [Pa]"""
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
    """Fit one tyre to a path, a DataFrame, a measurement, or a list of them.

    Options are those of `FitOptions` and `ReadOptions`. No database is touched.
    """

def fit_groups(
    data: DataLike,
    by: str | Sequence[str],
    model: AnyModel = ...,
    *,
    name: str | None = ...,
    **options: Unpack[_FitOptions_no_model_ReadOptions],
) -> list[Fit]:
    """Fit a tyre to each group of rows, such as each `pressure` or `surface`."""

class _HandlingOptions_no_vehicle(TypedDict, total=False):
    speed: Quantity | None
    """Of the gradient, the limit and the g-g diagram. Default: 80 km/h. [m/s]"""
    load: Quantity | None
    """Scale the vehicle to this mean load on a wheel. [N]"""
    pressure: Quantity | Sequence[Quantity] | None
    """One for every figure, or several to sweep. Default: sweep those measured. [Pa]"""
    camber: Quantity | Sequence[Quantity] | None
    """Likewise. Negative leans the wheels' tops inwards. [rad]"""
    lateral: SetLike | int | None
    """Lends its lateral half to a set that has none. Default: an isotropic tyre."""

def handling(
    sets: SetLike | Sequence[SetLike],
    vehicle: VehicleLike | None = ...,
    *,
    resolve: Resolver | None = ...,
    paths: bool = ...,
    **options: Unpack[_HandlingOptions_no_vehicle],
) -> HandlingStudy:
    """Return each set's understeer, limit, g-g diagram, and skidpad and 75 m times on one vehicle.

    The skidpad is also timed over the measured pressures and cambers, or over those given.
    """

class _IdentifyOptions_no_vehicle(TypedDict, total=False):
    start: SetLike | int | None
    """Keep this set's shape, and find its grip and stiffness."""
    fix: Mapping[str, str | int] | str | Sequence[str] | None
    """Hold a quantity: steer_delay=20ms, or rear.PCY1=1.4."""
    free: str | int | Sequence[str | int] | None
    """Find a quantity though the vehicle gives it: yaw_inertia."""

class _LogOptions(TypedDict, total=False):
    columns: Mapping[str, str | int] | str | Sequence[str] | None
    """Name a column by heading or number: yaw_rate=gyro, steer_command=4, ay=-acc."""
    units: Mapping[str, str | int] | str | Sequence[str] | None
    """A column's unit: speed=km/h."""
    gains: Mapping[str, Quantity] | str | Sequence[str] | None
    """Multiply a column of counts, to give its unit or SI: speed=0.00022."""
    offsets: Mapping[str, Quantity] | str | Sequence[str] | None
    """Then add this, in the same unit: steer=-0.53."""
    rate: Quantity | None
    """The rows a second of a file with no time: 125Hz. [Hz]"""
    axes: str | None
    """The file's axes: in sae, y is to the right. Default: iso. (iso | sae | adapted-sae |
    adapted-iso)"""
    decimal: str | None
    """The decimal mark. (. | ,)"""
    encoding: str | int | None
    """The text's encoding, if misread: cp1251."""
    sheet: str | int | None
    """A workbook's sheet, by name or number, or all."""
    where: str | int | Sequence[str | int] | None
    """Keep these rows: 't > 60 s'."""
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
    """Find a front and a rear set from one or more logs of a vehicle, given as for `read_log`.

    Steering with speed and yaw rate, or with a pose, gives the lateral curves, and wheel speeds
    the longitudinal ones. No database is touched. With `paths=False`, `vehicle` cannot name a file.
    """

def inspect(data: DataLike, **options: Unpack[_ReadOptions]) -> list[Inspection]:
    """Return how each input is read: its columns, units, ranges, sweeps and rows left out."""

class _LapOptions_no_track_no_vehicle(TypedDict, total=False):
    vary: Mapping[str, str | int] | str | Sequence[str] | None
    """Sweep a vehicle's setting: front.pressure=70:100kPa:4, body.mass=260,280."""
    load: Quantity | None
    """Scale the vehicle to this mean load on a wheel. [N]"""
    ends: str | None
    """Whether the track is a circuit. Default: closed if its ends meet. (closed | open)"""
    start_speed: Quantity | None
    """Default: a flying lap if the track is closed, else from rest. [m/s]"""
    lateral: SetLike | int | None
    """Lends its lateral half to a set that has none. Default: an isotropic tyre."""

class _TrackOptions(TypedDict, total=False):
    columns: Mapping[str, str | int] | str | Sequence[str] | None
    """Name a column of the track by heading or number: x=1, curvature=bend."""
    units: Mapping[str, str | int] | str | Sequence[str] | None
    """A column's unit: x=ft."""
    rate: Quantity | None
    """The rows a second of a file with no time: 125Hz. [Hz]"""
    decimal: str | None
    """The decimal mark. (. | ,)"""
    encoding: str | int | None
    """The text's encoding, if misread: cp1251."""
    sheet: str | int | None
    """A workbook's sheet, by name or number, or all."""
    where: str | int | Sequence[str | int] | None
    """Keep these rows: 'lap = 3'."""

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
    """Return the quasi-steady lap of each set, with each setup, and its 95 % interval.

    `track` is a file, a DataFrame or a mapping of arrays: `x` and `y` [m], `latitude` and
    `longitude`, or `distance` [m] and `curvature` [1/m]. It may also be a vehicle's log, or the
    `track` of an earlier result. `vary` maps a vehicle's settings to values, as in
    `{"front.pressure": "70:100 kPa:4", "body.mass": [260, 280]}`, and every combination is timed.

    The result is a sequence of `Lap`, in SI units, whose `best` is the fastest. `resolve` and
    `paths` are as in `simulate`.
    """

class _MetricsOptions(TypedDict, total=False):
    loads: Quantity | Sequence[Quantity] | None
    """A load, or LOW:HIGH:COUNT. Default: the nominal load. [N]"""
    cambers: Quantity | Sequence[Quantity] | None
    """A camber, such as '2 deg', or 0:4deg:5. Default: upright. [rad]"""
    pressures: Quantity | Sequence[Quantity] | None
    """A pressure, or several. Default: the set's own. [Pa]"""

def metrics(subject: SetLike, **options: Unpack[_MetricsOptions]) -> Metrics:
    """Return a set's stiffnesses, peaks, trail and load sensitivity at every combination.

    Each has its 95 % interval, and its value in the data where that is known. The
    default is the set's nominal load and own pressure, upright.
    """

class _PlanOptions_no_sweeps(TypedDict, total=False):
    fresh: bool | None
    """Plan for a new tyre that is like this set."""
    loads: Quantity | Sequence[Quantity] | None
    """A load that it can set, or LOW:HIGH:COUNT. Default: five over the set's range. [N]"""
    cambers: Quantity | Sequence[Quantity] | None
    """Likewise a camber, such as '2 deg'. [rad]"""
    pressures: Quantity | Sequence[Quantity] | None
    """Likewise a pressure. [Pa]"""
    slips: Quantity | Sequence[Quantity | None] | None
    """How far it can sweep the slip: -0.3:0.2. Default: on to lock if need be."""
    slip_angles: Quantity | Sequence[Quantity | None] | None
    """How far it can sweep the slip angle: -12:12deg. [rad]"""

def plan(
    subject: SetLike, sweeps: int | None = ..., **options: Unpack[_PlanOptions_no_sweeps]
) -> SweepPlan:
    """Return the sweeps that would improve a set's accuracy most, in running order.

    Args:
        subject: The set. With `fresh`, it stands for a similar tyre that has not been measured.
        sweeps: How many there is time for, reference repeats included.
        options: What the rig can set: `loads` [N], `cambers` [rad], `pressures` [Pa], and how far
            it can sweep: `slips` [-] and `slip_angles` [rad].

    Returns:
        The sweeps, each with the accuracy to expect after it. With no options, the first is the
        set's "Measure next".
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
    """Return a matplotlib figure of what `sheets` gives.

        With `path`, it is also written as PNG, SVG or PDF, by the name's ending.

    Parameters
    ----------
    load : float or str, optional
        At this load. Several sets default to the first one's. [N]
    camber : float or str, optional
        At this camber, such as "2 deg". Default: upright. [rad]
    pressure : float or str, optional
        At this pressure. Default: the first set's own. [Pa]
    slip_definition : str, optional
        Show slip as kappa, driving, braking or symmetric; each also as NAME-percent.
    view : str, optional
        Draw one part of a set. (longitudinal | cornering | combined)
    """

def read(data: DataLike, **options: Unpack[_ReadOptions]) -> list[Measurement]:
    """Return one measurement, in SI units and ISO signs, for each input.

    `data` is a path, "-" for standard input, a DataFrame, a mapping of arrays, a
    `Measurement`, or a list of these. `options` are the fields of `ReadOptions`.
    An input with no row that meets `where` is passed over, if others have some, and rows
    that are given twice count once. A file with tables over different axes gives one for each.
    Columns of floats that need no conversion are shared with the input, not copied.
    """

def read_groups(
    data: DataLike, by: str | Sequence[str], **options: Unpack[_ReadOptions]
) -> dict[str, list[Measurement]]:
    """Return the data of each group, by its label, such as "surface=wet, pressure=220 kPa".

    `by` names columns, channels or conditions; or "file", "sheet" or "sweep".
    """

def read_log(data: DataLike, **options: Unpack[_ReadOptions]) -> list[Measurement]:
    """Return one vehicle's log for each input, which is given as for `read`.

    A log has a rising time `t` [s] and those of `LOG_CHANNELS` that were recorded, in SI units,
    positive forwards and to the left. Slower channels are interpolated to the fastest.
    """

class _ImportOptions(TypedDict, total=False):
    model: str | None
    """Default: the model that has these coefficients. (nominal | constant | load-dependent |
    brush | rational | burckhardt | dugoff | fiala | tmeasy | bakker87 | pacejka89 |
    pacejka94 | mf52 | mf61)"""
    fz_nom: Quantity | None
    """The nominal load. Default: 4000 N, or one at which the coefficients are a tyre's. [N]"""
    lateral: bool | None
    """Take a model of one force as Fy against the slip angle."""
    slip_unit: str | None
    """The unit of slip that a model of one force is written for. Default: rad or fraction.
    (rad | deg | fraction | percent)"""
    axle: str | None
    """Of a ForzaETH file, take only this axle's tyre. Default: both. (front | rear)"""

def read_set(
    path: str | os.PathLike[str], *, quiet: bool = ..., **options: Unpack[_ImportOptions]
) -> Fit:
    """Return the set in a .tir file, our JSON or CSV, another program's file, or a list.

    Its notes and warnings say what had to be assumed. They are logged too, unless `quiet`, since
    most callers go straight on to use the forces.
    """

def read_sets(path: str | os.PathLike[str], **options: Unpack[_ImportOptions]) -> list[Fit]:
    """Return every set in the file at `path`, such as NAME-front and NAME-rear of ForzaETH's.

    It reads what `read_set` reads, and logs nothing.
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
    """Return the set with its friction scaled, as LMUX and LMUY do it in a .tir file.

        Give one of: the `factor`; the `peak_friction` to reach at `load`; or the
        `stopping_distance` [m] that `vehicle` needed from `speed` with these `brakes`. Slip
        stiffness belongs to the tread rather than the road, so only `stiffness_factor` changes it.
        The set keeps its verdict, its uncertainty and its accuracy, to which any offsets that are
        removed are added.
        `resolve` and `paths` are as in `simulate`.

    Parameters
    ----------
    factor : float or str, optional
        Multiply friction by this.
    peak_friction : float or str, optional
        Or reach this peak friction.
    load : float or str, optional
        The load of that peak. Default: the nominal load. [N]
    stopping_distance : float or str, optional
        Or match this measured stop. [m]
    speed : float or str, optional
        The speed that the stop began at. [m/s]
    vehicle : str, path or dict, optional
        The vehicle of the stop. Default: sedan.
    brakes : str, optional
        The regulator that it had. (abs | locked | open-loop | none)
    stiffness_factor : float or str, default 1.0
        Multiply slip stiffness by this too.
    remove_offsets : bool, default False
        Remove the rig's force at zero slip.
    """

class _RigOptions(TypedDict, total=False):
    slip_offset: Quantity | None
    """What the slip sensor reads at zero slip: 0.02, or 1.3deg for the slip angle. Without it,
    a shift is the tyre's."""
    longitudinal_relaxation: Quantity | None
    """The relaxation length of Fx, if known. [m]"""
    lateral_relaxation: Quantity | None
    """The relaxation length of Fy, if known. [m]"""
    keep_warm_up: bool | None
    """Keep warm-up sweeps."""
    no_lag: bool | None
    """Do not allow for a force lag."""
    keep_ripple: bool | None
    """Keep the ripple of the turning wheel."""

class _RigOptions_ReadOptions(_RigOptions, _ReadOptions): ...

def score(subject: SetLike, data: DataLike, **options: Unpack[_RigOptions_ReadOptions]) -> Score:
    """Return the errors by load and by output, and a verdict. `data` is whatever `fit` takes.

    The rows are prepared and judged as for a fit. A set's own data is taken as its fit took it.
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
    """Drive `vehicle` through `run` on a set.

        Each is a built-in name, a TOML file, or such a file's content as a mapping. The vehicle is
        `sedan`, or for a `replay` the set's own, which "identified" also names. The run is
        `brake` unless one is given, or a `trace` or `hold_speed` is. `changes` replace the run's
        settings, as in `speed="80 km/h"`, `brakes="locked"` or `grade="5 %"`.

        Wheels and patches may name presets and .tir files, and any set that `resolve` returns.
        With `paths=False`, no file is opened; pass a `resolve` that opens none either.

    Parameters
    ----------
    vehicle : str, path or dict, optional
        A built-in name, a TOML file, or identified for the set's own. Default: sedan.
    run : str, path or dict, optional
        A built-in name or a TOML file. Default: brake.
    speed : float or str, optional
        At the start, such as "80 km/h". [m/s]
    gear : str, optional
        A gear to hold, auto or neutral.
    grade : float or str, optional
        Uphill is positive: "8 %" or "5 deg". [rad]
    friction : float or str, optional
        A factor on the tyre's force.
    step : float or str, optional
        The integration step. Default: 1 ms. [s]
    lateral : Fit, Tyre or str, optional
        Lends its lateral half to a set that has none. Default: an isotropic tyre.
    brakes : str, path or dict, optional
        abs, locked, open-loop or none. Default: the run's, else abs.
    duration : float or str, optional
        End the run at this time at the latest. [s]
    until : str, optional
        End the run at "rest", at its "limit", at a speed, or at a distance such as "75 m".
    steer : float or str, optional
        The front wheels' angle to the left, such as "2 deg". [rad]
    radius : float or str, optional
        Of a circle to follow. Negative turns right. [m]
    hold_speed : bool, default False
        Keep the speed until the brake is pressed.
    straight : bool, default False
        Hold the vehicle straight, as on rails.
    trace : path or table, optional
        Follow this log: its steering and speed, or else its pedals.
    replay : bool, default False
        Follow the log that the set was identified from, on its vehicle.
    interval : float or str, optional
        Between the rows of the time series. [s]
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

        The run gives the speed, the road and the brakes' hardware. Arguments are as in `simulate`.

    Parameters
    ----------
    vehicle : str, path or dict, optional
        A built-in name, a TOML file, or identified for the set's own. Default: sedan.
    run : str, path or dict, optional
        A built-in name or a TOML file. Default: brake.
    speed : float or str, optional
        At the start, such as "80 km/h". [m/s]
    gear : str, optional
        A gear to hold, auto or neutral.
    grade : float or str, optional
        Uphill is positive: "8 %" or "5 deg". [rad]
    friction : float or str, optional
        A factor on the tyre's force.
    step : float or str, optional
        The integration step. Default: 1 ms. [s]
    lateral : Fit, Tyre or str, optional
        Lends its lateral half to a set that has none. Default: an isotropic tyre.
    """

def typed_set(
    coefficients: Mapping[str, float] | Sequence[str],
    model: str | None = ...,
    fz_nom: Quantity | None = ...,
    lateral: bool = ...,
    formula: str | None = ...,
    slip_unit: str | None = ...,
) -> Fit:
    """Return a set from a mapping, or from texts such as `B=10`. The names imply the model.

        They may be spelled as in a .tir file or as in the book, such as `p_Dx1`. With `lateral`, a
        model of one force gives Fy against the slip angle. Its `slip_unit` may be `deg` or
        `percent`.

    Parameters
    ----------
    model : str, optional
        Default: the model that has these coefficients. (nominal | constant | load-dependent | brush
        | rational | burckhardt | dugoff | fiala | tmeasy | bakker87 | pacejka89 | pacejka94 | mf52
        | mf61)
    fz_nom : float or str, optional
        The nominal load. Default: 4000 N, or one at which the coefficients are a tyre's. [N]
    lateral : bool, default False
        Take a model of one force as Fy against the slip angle.
    slip_unit : str, optional
        The unit of slip that a model of one force is written for. Default: rad or fraction. (rad |
        deg | fraction | percent)
    formula : str, optional
        Or your own friction curve, such as D*tanh(B*kappa).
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
    """Judge a set by a launch and two stops, by two turns if it has Fy, and by any `measured` run.

        Against its own data, that is a check of consistency. Only a run of a real `vehicle` tests
        it
        on a road, and the result says how large an error that run would have exposed.

    Parameters
    ----------
    vehicle : str, path or dict, optional
        A built-in name, a TOML file, or identified. Default: one that suits the set's loads.
    speed : float or str, optional
        Stop from this speed. Default: 100 km/h. [m/s]
    measured : path or table, optional
        A real run: time and speed, with any pedals, or with steering and yaw rate.
    run : str, path or dict, optional
        The road, gear and pedals of the measured run.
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
    """Write the report of a set. An existing file is replaced only with `force`.

        A `load` [N], `camber` [rad] or `pressure` [Pa] holds in every picture.

    Parameters
    ----------
    load : float or str, optional
        At this load. Several sets default to the first one's. [N]
    camber : float or str, optional
        At this camber, such as "2 deg". Default: upright. [rad]
    pressure : float or str, optional
        At this pressure. Default: the first set's own. [Pa]
    slip_definition : str, optional
        Show slip as kappa, driving, braking or symmetric; each also as NAME-percent.
    """
