"""Turns values of the unknowns, and the rest of a vehicle, into the parameters of its equations."""

from collections.abc import Mapping
from dataclasses import replace

from fitter.identification import keys
from fitter.identification.axle_curves import AxleCurves
from fitter.identification.keys import Key, Part, Settings, Values
from fitter.identification.signals import Logged, TimeGrid
from fitter.identification.steering import SteeringInput
from fitter.identification.unknowns import grip_drift
from fitter.identification.variables import (
    AxleParameters,
    Chassis,
    Features,
    Parameters,
    SensorErrorsLeft,
    SlipLimits,
    WheelParameters,
)
from fitter.identification.wheels import Axle, Corner, per_wheel
from fitter.symbolic.tracing import Value
from fitter.units import GRAVITY
from fitter.vehicle.description.manoeuvre import Manoeuvre
from fitter.vehicle.description.sensors import Sensors
from fitter.vehicle.description.vehicle import Vehicle
from fitter.vehicle.mounting import mirror


class VehicleModel:
    """`settings` is the file of `vehicle`. What the `values` of a method lack is the vehicle's."""

    def __init__(
        self, vehicle: Vehicle, settings: Settings, curves: AxleCurves, steering: SteeringInput
    ) -> None:
        self._vehicle, self._curves, self._steering = vehicle, curves, steering
        self._crawl, self._wheels = vehicle.scale.crawl, per_wheel(self._wheel)
        has_own_track = keys.is_stated(settings, keys.REAR_TRACK)
        self._rear_track = keys.REAR_TRACK if has_own_track else keys.TRACK

    def features(self, *, wheel_speeds: bool) -> Features:
        wheels, line = self._vehicle.wheels, self._vehicle.driveline
        differentials = line.front_differential, line.rear_differential
        return Features(
            compliance_steer=any(one.compliance_steer or one.aligning_compliance for one in wheels),
            locked_axles=tuple(axle for axle in Axle if axle.pick(*differentials) == "locked"),
            steer_command=self._steering.is_command,
            wheel_speeds=wheel_speeds,
        )

    def value(self, values: Values, key: Key) -> Value:
        return values[key] if key in values else keys.setting_of(self._vehicle, key)

    def sensors(self, values: Values) -> Sensors:
        own = {key.name: value for key, value in values.items() if key.part is Part.SENSORS}
        return replace(self._vehicle.sensors, **own)

    def chassis(self, values: Values) -> Chassis:
        body, half_density = self._vehicle.body, Manoeuvre.air_density / 2
        return Chassis(
            mass=body.mass,
            yaw_inertia=self.value(values, keys.YAW_INERTIA),
            wheelbase=body.wheelbase,
            front_track=self.value(values, keys.TRACK),
            rear_track=self.value(values, self._rear_track),
            centre_height=self.value(values, keys.CENTRE_HEIGHT),
            front_share=body.front_share,
            left_share=body.left_share,
            front_roll_share=self.value(values, keys.ROLL_SHARE),
            drag=half_density * self.value(values, keys.DRAG_AREA),
            downforce=half_density * self.value(values, keys.LIFT_AREA),
            front_lift_share=self.value(values, keys.LIFT_SHARE),
            front_torque_share=self.value(values, keys.TORQUE_SHARE),
            front_brake_share=self.value(values, keys.BRAKE_SHARE),
        )

    def parameters(
        self,
        values: Values,
        grid: TimeGrid[Logged],
        slip_limits: Mapping[Axle, SlipLimits],
        *,
        uses_sideslip: bool,
        is_free_run: bool,
    ) -> Parameters:
        """Return the parameters of a run through the rows of `grid`."""
        sensors, taken_out = self.sensors(values), grid.sensors
        return Parameters(
            chassis=self.chassis(values),
            steering=self._steering.parameters(values),
            front=self._axle(values, Axle.FRONT, slip_limits[Axle.FRONT]),
            rear=self._axle(values, Axle.REAR, slip_limits[Axle.REAR]),
            wheels=self._wheels,
            stiffness_drift=values.get(keys.STIFFNESS_DRIFT, 0.0),
            sensors=sensors,
            errors_left=SensorErrorsLeft(
                steer_delay=sensors.steer_delay - taken_out.steer_delay,
                sideslip_delay=sensors.sideslip_delay - taken_out.sideslip_delay,
                ay_delay=sensors.ay_delay - taken_out.ay_delay,
                speed_delay=sensors.speed_delay - taken_out.speed_delay,
                ax_delay=sensors.ax_delay - taken_out.ax_delay,
                ax_offset=sensors.ax_offset - taken_out.ax_offset,
            ),
            step=grid.step,
            crawl=self._crawl,
            observer_on=float(not is_free_run),
            uses_sideslip=float(uses_sideslip),
        )

    def _axle(self, values: Values, axle: Axle, limits: SlipLimits) -> AxleParameters:
        radius = self.value(values, keys.RADIUS.of(axle))
        return AxleParameters(
            tyre=self._curves.parameters(values, axle, limits),
            radius=radius,
            spin_mass=self.value(values, keys.WHEEL_INERTIA.of(axle)) / radius**2,
            relaxation_length=self.value(values, keys.RELAXATION_LENGTH.of(axle)),
            grip_drift=grip_drift(values, axle),
        )

    def _wheel(self, corner: Corner) -> WheelParameters:
        body, wheel, side = self._vehicle.body, self._vehicle.wheels[corner], corner.side
        to_front, to_rear = body.axles
        return WheelParameters(
            x=corner.axle.pick(to_front, -to_rear),
            y_per_track=1 - body.left_share if side > 0 else -body.left_share,
            mirror=mirror(self._curves.bases[Axle.FRONT], corner),
            toe=-side * wheel.toe,
            camber=-side * wheel.camber,
            camber_per_force=wheel.roll_camber * body.roll_per_g / (body.mass * GRAVITY),
            compliance_steer=wheel.compliance_steer,
            aligning_compliance=wheel.aligning_compliance,
            vertical_compliance=wheel.compliance,
            rolling_resistance=wheel.geometry(self._vehicle.static_loads[corner])[
                "rolling_resistance"
            ],
        )
