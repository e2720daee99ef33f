"""Gazebo's wheel slip: gz-sim's WheelSlip system, and Gazebo Classic's WheelSlipPlugin.

Both set each direction's slip to `compliance` × tread speed × force / `wheel_normal_force`. The
physics engine then limits each direction's force, on its own, to the friction times the true load.
"""

import math
import re
from functools import partial
from types import SimpleNamespace

import numpy as np

from fitter.errors import DataError
from fitter.export.dimensions import dimensions, note_defaults
from fitter.export.job import ExportJob, identifier, text_file
from fitter.export.refits import receiver, refitted
from fitter.findings import option
from fitter.symbolic.tracing import Value
from fitter.tyres.model import Forces, Model
from fitter.tyres.point import FORCES, OUTPUTS, Point
from fitter.tyres.region import slips_between
from fitter.tyres.stages import Coefficient, Part, Stage, Values

# Each force's friction and slip compliance. `fdir1` is along the axle.
_NAMES = {"Fx": ("mu2", "longitudinal"), "Fy": ("mu", "lateral")}
_LOCKED = 1e-12  # Of the road's speed. A tread that stands still has no compliance.
_SMALL_SLIP, _SLIPS = 1e-3, 2001
_DIGITS = 6


def _part(force: str) -> Part:
    friction, compliance = _NAMES[force]
    terms = (
        Coefficient(friction, "friction", 1.0, 1e-4, 20.0),
        Coefficient(compliance, "slip compliance", 0.05, 1e-5, 100.0),
    )
    return Part(OUTPUTS[force].label, terms, f"the set has no {force}")


class _WheelSlip(Model):
    name, description = "gazebo", "Gazebo's wheel slip"
    inputs, outputs = ("Fz", "kappa", "alpha"), FORCES
    stages = (
        Stage("Fx", "Fx", "straight", (_part("Fx"),)),
        Stage("Fy", "Fy", "cornering", (_part("Fy"),)),
    )
    coefficients = (
        *(k for stage in stages for part in stage.parts for k in part.terms),
        Coefficient("normal_force", "the load that each compliance refers to", fitted=False),
    )

    def equation(self, c: SimpleNamespace, at: Point) -> Forces:
        per_slip = c.normal_force / np.maximum(abs(1 + at.kappa), _LOCKED)

        def limited(force: Value, friction: Value) -> Value:
            return np.minimum(np.maximum(force, -friction * at.Fz), friction * at.Fz)

        return Forces(
            Fx=limited(per_slip * at.kappa / c.longitudinal, c.mu2),
            Fy=limited(-per_slip * np.tan(at.alpha) / c.lateral, c.mu),
        )


_MODEL = _WheelSlip()


def _peak_and_slope(job: ExportJob, force: str, load: float) -> Values:
    """Return the friction at the set's peak, and the compliance of its slope at zero slip."""
    name = OUTPUTS[force].slip
    slips = slips_between(job.region(name)[name], np.linspace(0, 1, _SLIPS))
    slips = np.append(slips, [-_SMALL_SLIP, _SMALL_SLIP])
    *curve, below, above = job.target(Point(load, **{name: slips}), force) / load
    slope = OUTPUTS[force].sign * (above - below) / (2 * _SMALL_SLIP)
    if not slope > 0:
        raise DataError(
            f"At {load:.0f} N, the set's {force} does not oppose a small slip, and Gazebo's "
            "always does. Check the signs of its coefficients."
        )
    return dict(zip(_NAMES[force], (float(np.max(np.abs(curve))), 1 / float(slope)), strict=True))


def _matched(job: ExportJob, forces: list[str], load: float) -> Values:
    values = {"normal_force": load}
    for force in forces:
        values |= _peak_and_slope(job, force, load)
    at_load = job.region("kappa", "alpha") | {"Fz": (load, load)}
    values = refitted(job, _MODEL, values, at_load, forces)
    if job.options.refit:
        job.note(
            "not-the-peak",
            "Gazebo's force rises in a straight line and then stays flat, so the friction and "
            "compliance that fit best are not the set's peak friction and slip stiffness.",
            f"For those, give no {option('refit')}.",
        )
    for force in (force for force in FORCES if force not in forces):
        (other,) = forces
        values |= {a: values[b] for a, b in zip(_NAMES[force], _NAMES[other], strict=True)}
        job.warn("typical-terms", f"The set has no {force}. It gets the other force's values.")
    return {name: float(f"{x:.{_DIGITS}g}") for name, x in values.items()}


def _check(job: ExportJob, values: Values, forces: list[str], load: float) -> None:
    gazebo, (low, high) = receiver(_MODEL, values), job.loads
    pure = {force: job.region(OUTPUTS[force].slip) for force in forces}
    for force in forces:
        job.check([gazebo], [force], pure[force] | {"Fz": (load, load)})
    if (low, high) != (load, load):
        for force in forces:
            job.check([gazebo], [force], job.region(OUTPUTS[force].slip, "gamma"), "at all loads")
        job.note(
            "one-load",
            f"Gazebo's slip stiffness ignores the load. It is matched at {load:.0f} N.",
            f"Give each wheel's own as {option('load')}.",
        )
    if {"kappa", "alpha"} <= (region := job.region("kappa", "alpha", "gamma")).keys():
        job.check([gazebo], forces, region, "combined slip")
        job.warn(
            "no-combined-slip",
            "Gazebo limits each force on its own, so a locked wheel keeps all of its side force.",
        )
    job.check_conditions([gazebo])


def _write(job: ExportJob, library: str, name: str) -> bytes:
    load = job.matched_load
    forces = [output for output in job.tyre.outputs if output in FORCES]
    values, known = _matched(job, forces, load), dimensions(job)
    _check(job, values, forces, load)
    if len(job.tyre.outputs) > len(forces):
        job.note("no-moments", "Gazebo's wheel slip has no moments.")
    most = math.ceil(100 * max(values["mu"], values["mu2"])) / 100
    job.note(
        "ground-friction",
        "Gazebo takes the lower friction of the wheel and the ground, so the ground needs a mu "
        f"and a mu2 of at least {most:g}. Unless set, they are 1.",
    )
    note_defaults(job, known, ["UNLOADED_RADIUS", "WIDTH"])
    radius = known["UNLOADED_RADIUS"]
    usage = (
        "Copy <surface> into each wheel's one collision, with fdir1 along the axle. Copy <plugin> "
        "into the model, with a <wheel> for each link. wheel_radius must be that collision's."
    )
    lines = [
        '<?xml version="1.0"?>',
        "<!--",
        # XML allows no two hyphens in a comment.
        *(re.sub(r"(?<=-)(?=-)", " ", line) for line in job.comments(" ", usage)),
        "-->",
    ]
    body = _SDF.format(
        **values,
        model=identifier(job.fit.name),
        radius=radius.value,
        remark=f" <!-- {radius.remark} -->" * bool(radius.remark),
        width=known["WIDTH"].value,
        library=library,
        name=name,
    )
    return text_file([*lines, body])


_SDF = """\
<sdf version="1.6">
  <model name="{model}">
    <link name="wheel">
      <collision name="tyre">
        <geometry>
          <cylinder><radius>{radius:g}</radius><length>{width:g}</length></cylinder>
        </geometry>
        <surface>
          <friction>
            <ode>
              <mu>{mu:g}</mu>
              <mu2>{mu2:g}</mu2>
              <fdir1>0 0 1</fdir1>
            </ode>
          </friction>
        </surface>
      </collision>
    </link>
    <plugin filename="{library}" name="{name}">
      <wheel link_name="wheel">
        <slip_compliance_lateral>{lateral:g}</slip_compliance_lateral>
        <slip_compliance_longitudinal>{longitudinal:g}</slip_compliance_longitudinal>
        <wheel_normal_force>{normal_force:g}</wheel_normal_force>
        <wheel_radius>{radius:g}</wheel_radius>{remark}
      </wheel>
    </plugin>
  </model>
</sdf>"""

write = partial(_write, library="gz-sim-wheel-slip-system", name="gz::sim::systems::WheelSlip")
write_classic = partial(_write, library="libWheelSlipPlugin.so", name="wheel_slip")
