"""The parameters, inputs, states and outputs of the equations in `motion.py`.

Units are SI. Axes are ISO's: x forwards, y to the left and z up, so a left turn has a positive
steer angle, yaw rate and side force. A field holds a symbol while the equations are traced.
Otherwise a parameter is a number, and any other field is an array with an element for each row.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from fitter.identification.records import FITTED, Fitted
from fitter.identification.signals import CorneringLog, StraightLog
from fitter.identification.wheels import Axle, PerWheel
from fitter.symbolic.tracing import Value
from fitter.tyres.point import Span
from fitter.vehicle.description.sensors import Sensors

# Parameters


@dataclass(frozen=True, kw_only=True)
class Chassis:
    mass: Value
    """[kg]"""
    yaw_inertia: Fitted
    """[kg·m²]"""
    wheelbase: Value
    front_track: Fitted
    rear_track: Fitted
    centre_height: Fitted
    """[m], like the three above. It is the height of the centre of mass."""
    front_share: Value
    left_share: Value
    """Both of the weight at rest."""
    front_roll_share: Fitted
    """Of the roll stiffness, and so of the lateral load transfer."""
    drag: Fitted
    downforce: Fitted
    """Both over the speed squared [N·s²/m²]. Lift is a negative downforce."""
    front_lift_share: Fitted
    """Of the downforce."""
    front_torque_share: Fitted
    front_brake_share: Fitted
    """Of the driving force, and of the braking force."""

    def track(self, axle: Axle) -> Value:
        return axle.pick(self.front_track, self.rear_track)


@dataclass(frozen=True, kw_only=True)
class SteeringSystem:
    gain: Fitted
    """The road wheels' angle [rad] for a unit of `CorneringInputs.steer`."""
    skew: Fitted
    bend: Fitted
    """The shape of a command's map, as in `motion.command_angle`."""
    lag: Fitted
    """The time constant [s] with which the wheels follow a command."""
    ackermann: Value
    """1 for Ackermann's geometry, and 0 for parallel wheels."""


@dataclass(frozen=True, kw_only=True)
class SensorErrorsLeft:
    """What the rows still have of the sensors' errors: today's estimate, less what was taken out.

    The logs are resampled only a few times in a fit. In between, these act to first order.
    """

    steer_delay: Fitted
    sideslip_delay: Fitted
    ay_delay: Fitted
    speed_delay: Fitted
    ax_delay: Fitted
    """[s], like those above. It is positive where the channel is late."""
    ax_offset: Fitted
    """[m/s²]"""


class CurveSize(NamedTuple):
    """A pure-slip curve in two figures, both positive and per unit load."""

    peak: Value
    stiffness: Value
    """Per unit of κ, or per radian."""

    @property
    def reference_slip(self) -> Value:
        """The slip at which the first slope would reach the peak. Most curves peak at thrice it."""
        return self.peak / self.stiffness


class SlipLimits(NamedTuple):
    """The sizes of κ at which a driver eases off, just short of the peak."""

    braking: float
    driving: float


@dataclass(frozen=True, kw_only=True)
class AxleTyre:
    """Only the tyre's own equation reads the first two, and it says which of them are fitted."""

    coefficients: Mapping[str, Value]
    spans: Mapping[str, Span]
    """Of the inputs beyond which the set's terms are held."""
    slip_stiffness: Value
    cornering_stiffness: Value
    """Both per unit load. They damp the step, and give no force."""
    reference_slip: Value
    reference_lateral_slip: Value
    """Of κ and of tan α, as in `CurveSize`."""
    braking_slip: Value
    driving_slip: Value
    """As in `SlipLimits`."""


@dataclass(frozen=True, kw_only=True)
class AxleParameters:
    """What an axle's two wheels have in common."""

    tyre: AxleTyre
    radius: Fitted
    """[m], with no load."""
    spin_mass: Fitted
    """One wheel's inertia over its radius squared [kg]."""
    relaxation_length: Fitted
    """[m], of the side force."""
    grip_drift: Fitted
    """The share of its final grip that the axle gains during a log."""


@dataclass(frozen=True, kw_only=True)
class WheelParameters:
    x: Value
    """[m] ahead of the centre of mass."""
    y_per_track: Value
    """How far it is to the left of the centre of mass, over its axle's track."""
    mirror: Value
    """−1 where the wheel has the mirror image of the set, and else 1."""
    toe: Value
    """[rad], as a steer angle: positive to the left, on either side."""
    camber: Value
    """[rad], as an inclination: positive where the top leans to the right, on either side."""
    camber_per_force: Value
    """[rad/N] of the whole vehicle's side force, through the body's roll."""
    compliance_steer: Value
    """[rad/N], away from its own side force."""
    aligning_compliance: Value
    """[rad/(N·m)], with its own aligning moment."""
    vertical_compliance: Value
    """[m/N]"""
    rolling_resistance: Value
    """Per unit load."""


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """All that stays the same from row to row."""

    chassis: Chassis
    steering: SteeringSystem
    front: AxleParameters
    rear: AxleParameters
    wheels: PerWheel[WheelParameters]
    stiffness_drift: Fitted
    """The share of their final cornering stiffness that the tyres gain during a log."""
    sensors: Annotated[Sensors, FITTED]
    errors_left: SensorErrorsLeft
    step: Value
    """[s] from row to row."""
    crawl: Value
    """A small speed [m/s] that keeps slips finite at rest."""
    observer_on: Value
    """1 where the state is corrected towards the log, and 0 in a free run."""
    uses_sideslip: Value
    """1 once the logged sideslip's sign is known, and 0 before."""

    def axle(self, axle: Axle) -> AxleParameters:
        return axle.pick(self.front, self.rear)


class Contact(NamedTuple):
    """A tyre's operating point, in the axes of its set."""

    slip: Value
    """κ, which is positive in driving."""
    lateral_slip: Value
    """tan α, which is positive where the wheel slides to the left."""
    load: Value
    """[N]"""
    camber: Value
    """[rad]"""
    speed: Value
    """[m/s]. No unknown is taken to act on a tyre through it."""


# Cornering


class Features(NamedTuple):
    """The parts of the cornering equations that are compiled only where they are needed."""

    compliance_steer: bool
    locked_axles: tuple[Axle, ...]
    steer_command: bool
    """Whether the steering is a servo's command, with a map and a lag."""
    wheel_speeds: bool


@dataclass(frozen=True, kw_only=True)
class CorneringInputs:
    logged: CorneringLog
    steer: Value
    """The steering, in the unit that `SteeringSystem.gain` takes."""
    steer_rate: Value
    bank: Value
    grade: Value
    """Both as sines. They are positive with the left side up, and uphill."""
    tread_speed: PerWheel[Value]
    """Spin times radius [m/s]."""
    drift_to_come: Value
    """The share of a drift that is yet to come. It falls to 0 at the end of each log."""
    observer_gain: Value
    """The share of the errors in yaw rate and sideslip that a step takes out of the state."""
    sideslip_per_yaw_rate: Value
    """[s], in a steady turn, as the sensor logs it."""


@dataclass(frozen=True, kw_only=True)
class WheelState:
    slip: Value = 0.0
    """κ"""
    lateral_slip: Value = 0.0
    """tan α, as it lags by the relaxation length."""
    compliance_angle: Value = 0.0
    """[rad] of steer. It is None after a step with no compliance."""


@dataclass(frozen=True, kw_only=True)
class CorneringState:
    """At the end of a step. The rates and the forces are those of that step's middle."""

    sideslip: Value
    """[rad] at the centre of mass, positive where it moves to the left of its heading."""
    yaw_rate: Value
    """[rad/s]"""
    sideslip_rate: Value = 0.0
    yaw_acceleration: Value = 0.0
    wheels: PerWheel[WheelState]
    servo_angle: Value
    """[rad] at the road wheels, as they follow a command. It is None after a step with none."""
    side_force: Value
    """[N] of all tyres, along the body's y axis."""
    side_force_change: Value = 0.0
    """[N] that it is expected to gain by the next step."""
    excess_traction: Value = 0.0
    """[N] of all tyres along the body's x axis, beyond the mass times the logged `ax`."""
    cornering_drag: Value = 0.0
    """[N] backwards, from the side forces of steered wheels."""
    starting_gain: Value
    """What is added to the observer's gain, while a run settles from a guessed state."""


@dataclass(frozen=True, kw_only=True)
class CorneringChannels:
    yaw_rate: Value
    """[rad/s]"""
    sideslip: Value
    """[rad]"""
    ay: Value
    """[m/s²]"""


@dataclass(frozen=True, kw_only=True)
class CorneringStep:
    """What one row leads to."""

    state: CorneringState
    residuals: CorneringChannels
    """Simulated less logged, and 0 where nothing is logged. The sideslip's is without the part
    that goes with the yaw rate's."""
    simulated: CorneringChannels
    """As the sensors would log them."""
    sideslip_error: Value
    """[rad], simulated less logged, in full."""
    load: PerWheel[Value]
    Fy: PerWheel[Value]
    """Both [N], in each wheel's own axes."""
    normalised_slip: Value
    """The largest of the tyres' combined slips, each in units of its reference slips."""


# Straight running


@dataclass(frozen=True, kw_only=True)
class StraightInputs:
    logged: StraightLog
    is_unbraked: Value
    """1 where the driveline alone shares the force between the axles, and else 0."""


@dataclass(frozen=True, kw_only=True)
class StraightResiduals:
    """Both [m/s²], scaled to the accelerometer's noise."""

    ax: Value
    """Simulated less logged."""
    torque_split: Value
    """The front's force beyond its share of the whole, over the mass."""


@dataclass(frozen=True, kw_only=True)
class StraightStep:
    """What one row leads to."""

    state: None = None
    """Each row stands alone, since the slips are logged."""
    residuals: StraightResiduals
    ax: Value
    """[m/s²], as simulated."""
    slip: PerWheel[Value]
    """κ"""
    load: PerWheel[Value]
    Fx: PerWheel[Value]
    """Both [N]."""
    normalised_slip: Value = 0.0
    """Rows are not told apart by it here."""
