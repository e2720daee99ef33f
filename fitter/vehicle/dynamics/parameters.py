"""What stays fixed through a run. `assembly` fills it in from the vehicle's and the run's files."""

from collections.abc import Callable, MutableSequence
from enum import IntEnum
from typing import Annotated

from fitter.symbolic.records import Pointer, record
from fitter.vehicle.dynamics.tables import Curve, EngineMap

PerWheel = Annotated[MutableSequence[float], 4]
"""Front left, front right, rear left and rear right."""


class Regulator(IntEnum):
    NONE = 0
    OPEN_LOOP = 1
    ABS = 2


class SpeedControl(IntEnum):
    PEDALS = 0
    IDEAL_TORQUE = 1
    """A torque at the wheels holds the target speed, in place of the engine."""
    IMPOSED = 2
    """That torque follows a logged acceleration, and the body is kept at the logged speed."""


class SteeringControl(IntEnum):
    OPEN_LOOP = 0
    CIRCLE = 1
    PATH = 2


@record
class BodyParameters:
    mass: float
    equivalent_mass: float
    """With the inertia of the wheels and the driveline [kg]."""
    yaw_inertia: float
    wheelbase: float
    front_track: float
    rear_track: float
    centre_height: float
    """Of the centre of mass [m]."""
    front_share: float
    """Of the weight at rest."""
    front_roll_share: float
    """Of the lateral load transfer's moment."""
    roll_per_force: float
    """The roll angle for each newton of side force [rad/N]."""
    drag: float
    downforce: float
    """Each over the squared speed [N·s²/m²]."""
    front_lift_share: float
    ackermann: float
    """1 for Ackermann's geometry, and 0 for parallel steering."""
    steering_lock: float
    """The largest mean angle of the front wheels [rad]."""


@record
class RoadParameters:
    """The road is a row of stripes, which then repeats. Each stripe is one of its patches."""

    normal_weight: float
    downhill_weight: float
    """The weight's parts on a constant grade [N]: into the road, and against the first heading."""
    is_logged: bool
    bank: Curve
    grade: Curve
    """The sines of a logged road's angles, along the vehicle's own axes, over time."""
    stripe_count: int
    stripe_edges: Pointer[float]
    """From 0 [m]. There is one more than there are stripes."""
    stripe_patches: Pointer[int]
    other_side: int
    """Where the other side's patches begin in `Wheel.tyres`, or 0 if no wheel can cross to it."""


@record
class DriverParameters:
    speed_control: SpeedControl
    steering_control: SteeringControl
    throttle: Curve
    brake: Curve
    """The pedals, from 0 to 1, over time."""
    steer: Curve
    """The mean angle of the front wheels [rad], over time."""
    speed: Curve
    acceleration: Curve
    """The targets where the pedals do not set the speed, over time."""
    path: Curve
    """The offset to the left [m], over the distance ahead."""
    radius: float
    """Of the circle [m], positive to the left."""
    hold_steer_from: float
    """The time [s] from which a driver who follows a path keeps the steering still."""


@record
class PowertrainParameters:
    """Its speeds are the engine's [rad/s]."""

    engine_map: EngineMap
    engine_inertia: float
    idle_speed: float
    limiter_speed: float
    delay_steps: float
    """The throttle's dead time, in steps."""
    lag_share: float
    """The share of a change in the map's torque that arrives in one step."""
    clutch_torque: float
    bite_speed: float
    engaged_speed: float
    """Between these two, the clutch's capacity rises from 0 to `clutch_torque`."""
    automatic: bool
    upshift_speed: float
    downshift_speed: float
    shift_time: float
    top_gear: int
    ratios: Pointer[float]
    """From the engine to the wheels, by gear. Gear 0 is neutral."""
    efficiency: float
    driven_radius: float
    """The mean rolling radius of the driven wheels [m]."""
    wheel_inertia: Annotated[MutableSequence[PerWheel], 4]
    """The wheels' mass matrix [kg·m²], in which the driveline couples them."""
    driven_inertia: float
    """Of the driven wheels together [kg·m²]."""
    launch_slip: float
    """The launch control's target, or 0 for none."""


@record
class BrakeParameters:
    """As in `description.manoeuvre.Brakes`."""

    regulator: Regulator
    build_up: float
    exponent: float
    """The torque rises as (time / `build_up`) to this power."""
    apply_rate: float
    release_rate: float
    """In full torques per second."""
    cut_out: float
    """The speed [m/s] below which nothing regulates."""
    period: float
    gain: float
    valve_delay: float
    estimate_speed: bool
    cycling: bool
    select_low: bool
    """These six are the ABS's."""
    frequency: float
    depth: float
    duty: float
    """These three are the open-loop regulator's."""


@record
class RunParameters:
    step: float
    duration: float
    end_speed: float
    end_distance: float
    """The run ends on reaching either. 0 is none."""
    ends_at_rest: bool
    ends_at_limit: bool
    """In a spin, or further than `off_path` [m] from its path."""
    off_path: float
    diverged_speed: float
    """No vehicle is this fast [m/s]."""
    lateral: bool
    """Whether the tyres give side forces."""
    relaxation_speed: float
    """Below this speed [m/s], the tyres' relaxation fades out."""
    joint_damping: float
    """Of a `Joint` that sticks, times the step [kg·m²]."""
    tangent_reach: float
    """How far a `TangentPlane` serves, as a share of the span over which a tyre's force bends."""


@record
class OperatingPoint:
    """The inputs of a tyre's equation."""

    slip: float
    """κ"""
    lateral_slip: float
    """tan α"""
    load: float
    camber: float
    speed: float


@record
class Tangent:
    """A force or a moment, with its derivatives by the inputs of an `OperatingPoint`."""

    value: float
    by_slip: float
    by_lateral_slip: float
    by_load: float
    by_camber: float


@record
class TangentPlane:
    fx: Tangent
    fy: Tangent
    mz: Tangent


TyreEquation = Callable[[Pointer[float], TangentPlane, OperatingPoint], None]
"""Takes a tyre's coefficients, and fills in its tangent plane at an operating point."""


@record
class Limits:
    low: float
    high: float


@record
class TyreOnRoad:
    """One wheel's tyre on one patch of the road."""

    equation: TyreEquation
    coefficients: Pointer[float]
    identity: int
    """The same wherever the equation and its coefficients are."""
    depends_on_speed: bool
    mirror: float
    """−1 if the wheel has the tyre's mirror image, and otherwise 1."""
    fx_factor: float
    fy_factor: float
    slip_factor: float
    lateral_slip_factor: float
    """Each force is its factor times the equation's, at the slips times their factors."""
    peak_friction: float
    slip_scale: float
    lateral_slip_scale: float
    """The slips over which the curves bend: the peak force over the slip stiffness."""
    relaxation_length: float
    lateral_relaxation_length: float
    bump_resistance: float
    """What bumps add to the rolling resistance's torque, over the squared speed [N·s²/m]."""
    uneven_resistance: float
    """What unevenness adds to its coefficient, over the squared speed [s²/m²]."""
    measured_slips: Limits
    measured_lateral_slips: Limits
    measured_loads: Limits
