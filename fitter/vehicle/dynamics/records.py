"""What changes through a run, and the `Simulation` that holds it beside the parameters."""

from collections.abc import MutableSequence
from enum import IntEnum
from typing import Annotated, NamedTuple

from fitter.symbolic.records import Pointer, record
from fitter.vehicle.dynamics.parameters import (
    BodyParameters,
    BrakeParameters,
    DriverParameters,
    OperatingPoint,
    PerWheel,
    PowertrainParameters,
    RoadParameters,
    RunParameters,
    TangentPlane,
    TyreOnRoad,
)
from fitter.vehicle.dynamics.tables import DelayLine

FRONT_LEFT, FRONT_RIGHT, REAR_LEFT, REAR_RIGHT, ENGINE, VX, VY, YAW_RATE, FREEDOMS = range(9)
Speeds = Annotated[MutableSequence[float], FREEDOMS]
"""The spins of the wheels and the engine [rad/s], then the body's speeds along its own axes.

A vehicle that runs straight keeps the last two at zero.
"""
SHAFTS = VX
"""How many of the speeds are spins."""
RIGHT_SIDE = FREEDOMS
"""The column of `State.system` that holds its right-hand side, and in the end its solution."""

CLUTCH, FIRST_LOCK, MOST_JOINTS = 4, 5, 8
"""`Simulation.joints` has the four brakes, the clutch, and then any locked differentials."""


class Status(IntEnum):
    RUNNING = 0
    FINISHED = 1
    DIVERGED = 2


class Force(NamedTuple):
    """Along the body's axes [N]."""

    x: float
    y: float


@record
class State:
    """Of the body, and of the run as a whole."""

    status: Status
    started: bool
    parked: bool
    turning: bool
    """Whether it is free to yaw and to move sideways."""
    steps: int
    time: float
    speeds: Speeds
    previous: Speeds
    """The speeds before the step."""
    travel: Speeds
    """Their integrals over the step [rad or m]."""
    system: Annotated[MutableSequence[Annotated[MutableSequence[float], FREEDOMS + 1]], FREEDOMS]
    """The linear equations for the change of the speeds in a step."""
    distance: float
    speed: float
    previous_speed: float
    speed_rate: float
    """These four are along the path, and negative when rolling back."""
    ax: float
    ay: float
    """The accelerations along the body's axes."""
    x: float
    y: float
    yaw: float
    """On the ground, from the start."""
    cos_yaw: float
    sin_yaw: float
    fx: float
    fy: float
    """The sums of the tyres' forces, along the body's axes."""
    normal_force: float
    """What presses the vehicle onto the road, without the air."""
    logged_gravity_x: float
    logged_gravity_y: float
    """The weight's pull along the body's axes on a logged road [N]."""


@record
class Controls:
    """What the driver does, and keeps in mind."""

    throttle: float
    brake: float
    steer: float
    """The mean angle of the front wheels [rad]."""
    steer_trim: float
    """The part of that which makes up for understeer."""
    filtered_sideslip: float
    """The sine of the sideslip that the driver has got used to."""
    path_error: float
    """To the left of the path [m]."""


@record
class PowertrainState:
    gear: int
    shifted_at: float
    """The time of the last shift [s]."""
    throttles: DelayLine
    engine_torque: float
    efficiency: float
    """The torque past the gears over that before them, ratio aside. Above 1 in engine braking."""
    spin_margin: float
    """By how much the driven wheels could spin faster [rad/s], as the launch control last saw."""
    allowed_torque: float
    """What the launch control lets reach the wheels [N·m]."""


@record
class BrakeState:
    braking_time: float
    """Since the pedal was pressed [s]."""
    samples: int
    next_sample: float
    """How often the ABS has run, and the time at which it runs next."""
    intervened: bool
    """Whether it has had to release a wheel in this stop."""
    estimated_speed: float
    estimated_deceleration: float
    known_speed: float
    known_at: float
    """The last speed that a freely rolling wheel showed, and its time."""
    probing: bool
    probe: int
    """The rear wheel that is released to show the speed, or is next: 0 or 1."""
    probe_speed: float
    """Its tread's speed [m/s] at the last sample, or −1 while it is still braked."""


@record
class SlipLaw:
    """How a slip at the end of the step follows from the slip speed: `carried + gain · that`."""

    relaxation: float
    """The relaxation length over the step [m/s]."""
    gain: float
    carried: float


@record
class Linearised:
    """A force as a straight line over its own slip, with a slope that keeps the solver stable."""

    slip: float
    force: float
    slope: float


@record
class Wheel:
    """Its forces and speeds are along its own axes."""

    # Fixed through a run.
    side: float
    """1 on the left, and −1 on the right."""
    x: float
    y: float
    """From the centre of mass [m]."""
    setback: float
    """Behind the front axle [m]."""
    free_radius: float
    loaded_radius_slope: float
    rolling_radius_slope: float
    """The change of each radius with the load [m/N]."""
    rolling_coefficient: float
    rolling_arm: float
    """The rolling resistance is given by one of these two."""
    load_share: float
    """Of its axle's load at rest."""
    drive_share: float
    brake_share: float
    """Of the torque at all four wheels."""
    full_brake_torque: float
    braking_slip: float
    driving_slip: float
    """The magnitudes of κ that the controllers aim for."""
    toe: float
    """As a steer angle to the left [rad]."""
    static_camber: float
    roll_camber: float
    """The camber for each radian of roll."""
    compliance_steer: float
    aligning_compliance: float
    """The steer angle against Fy [rad/N], and with Mz [rad/(N·m)]."""
    tyres: Pointer[TyreOnRoad]
    """For each patch. If it can cross to the other side of the road, those of that side follow."""

    # Where it stands, and how.
    patch: int
    patch_from: float
    patch_to: float
    """The distances [m] between which it stays on that patch."""
    tyre: int
    """Which of `tyres` acts."""
    load: float
    radius: float
    """The rolling radius."""
    camber: float
    """γ, which is positive leaning to the right."""
    compliance_angle: float
    steer: float
    """The whole steer angle, with toe and `compliance_angle`."""
    cos_steer: float
    sin_steer: float
    fx_arm: float
    fy_arm: float
    """The yaw moment of each newton of Fx, and of Fy [m]."""

    # Its motion and forces.
    vx: float
    """The hub's speed."""
    slip: float
    lateral_slip: float
    """κ and tan α."""
    fx: float
    fy: float
    mz: float
    fx_slope: float
    """By κ. It is negative past the peak."""
    drive_torque: float
    """The ideal torque, where that takes the engine's place."""
    rolling_torque: float
    valve_torque: float
    """The brake's torque at the end of the step."""
    brake_torque: float
    """Its mean over the step, with any ideal torque that brakes."""

    # For the ABS.
    target_spin: float
    spin_error: float
    sampled_spin: float
    """All three as of its last sample [rad/s]."""
    valve_rates: DelayLine
    """Its commands, in full torques per second."""

    # For the solver.
    predicted_vx: float
    """At the end of the step."""
    slip_law: SlipLaw
    lateral_slip_law: SlipLaw
    fx_line: Linearised
    fy_line: Linearised
    plane: TangentPlane
    plane_at: OperatingPoint
    plane_tyre: int
    """The last result of a tyre's equation: see `contact`. Before the first, `plane_tyre` is −1."""


@record
class Joint:
    """Dry friction between shafts. It holds `coupling · speeds` at 0, up to its `capacity`."""

    coupling: Annotated[MutableSequence[float], SHAFTS]
    capacity: float
    torque: float
    sliding: float
    """The sign of `coupling · speeds`, or 0 while it sticks."""
    past_peak: float
    """Of a locked differential, from 0 to 1: see `brakes._set_target_spins`."""


@record
class Work:
    """Since the start [J]. The engine gives it, and all the others take it."""

    engine: float
    clutch: float
    driveline: float
    brakes: float
    rolling: float
    slip: float
    drag: float
    climb: float
    """Against gravity on a logged road."""


@record
class Peaks:
    """Magnitudes, over every step."""

    speed: float
    acceleration: float
    deceleration: float
    lateral_acceleration: float
    yaw_rate: float
    sideslip_sine: float
    path_error: float
    spun: bool


@record
class Times:
    """For how long [s] each has held."""

    moving: float
    fast: float
    """Above the speed from which a locked wheel counts."""
    locked: float
    outside_slips: float
    outside_loads: float
    outside: float
    """A wheel was outside the measured slips, the measured loads, and either."""
    traction_limited: float
    one_wheel_lifted: float
    tipping: float


@record
class Row:
    """One row of the time series, in the order and the units of `results.run.SERIES`."""

    time: float
    distance: float
    speed: float
    acceleration: float
    throttle: float
    brake: float
    gear: float
    engine_speed: float
    engine_torque: float
    slip: PerWheel
    load: PerWheel
    force: PerWheel
    torque: PerWheel
    slip_power: PerWheel
    wheel_speed: PerWheel
    brake_torque: PerWheel
    steer: float
    yaw_rate: float
    sideslip: float
    lateral_acceleration: float
    x: float
    y: float
    yaw: float
    slip_angle: PerWheel
    side_force: PerWheel
    camber: PerWheel


@record
class Recorder:
    rows: Pointer[Row]
    capacity: int
    count: int
    stride: int
    """The steps from one row to the next."""


@record
class Simulation:
    """A vehicle on a road, at one moment of a run."""

    body: BodyParameters
    road: RoadParameters
    driver: DriverParameters
    powertrain: PowertrainParameters
    brakes: BrakeParameters
    run: RunParameters

    state: State
    controls: Controls
    powertrain_state: PowertrainState
    brake_state: BrakeState
    wheels: Annotated[MutableSequence[Wheel], 4]
    joints: Annotated[MutableSequence[Joint], MOST_JOINTS]
    joint_count: int

    work: Work
    peaks: Peaks
    times: Times
    recorder: Recorder
