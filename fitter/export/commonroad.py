"""The `parameters_tire.yaml` of the CommonRoad vehicle models.

Their formula is MF 5.2 without its load terms, so it is matched at one load.
"""

import numpy as np

from fitter.arrays import Array
from fitter.export.job import ExportJob, text_file
from fitter.export.refits import magic_keys, receiver, refitted
from fitter.findings import option
from fitter.tyres.models import MODELS
from fitter.tyres.models.magic_algebra import Keys, unscaled
from fitter.tyres.models.magic_coefficients import NEUTRAL
from fitter.tyres.point import FORCES, OUTPUTS, Point

_LONGITUDINAL = "PCX1 PDX1 PDX3 PEX1 PKX1 PHX1 PVX1 RBX1 RBX2 RCX1 REX1 RHX1"
_LATERAL = (
    "PCY1 PDY1 PDY3 PEY1 PKY1 PHY1 PHY3 PVY1 PVY3 "
    "RBY1 RBY2 RBY3 RCY1 REY1 RHY1 RVY1 RVY3 RVY4 RVY5 RVY6"
)
_TERMS = f"{_LONGITUDINAL} {_LATERAL}".split()
# CommonRoad adds p_vx1 to an angle, and flips p_hy1 and p_vy1 with the camber's sign.
_FREE = [key for key in _TERMS if key not in ("PVX1", "PHY1", "PVY1")]
_COMBINED = {"RBX1": 12.0, "RBX2": 10.0, "RCX1": 1.0, "RBY1": 9.0, "RBY2": 8.0, "RCY1": 1.0}


def _start(job: ExportJob, keys: Keys, load: float) -> Keys:
    """Return the set's own factors at one load, as the terms of a set with that nominal load."""
    low, high = job.tyre.held_loads
    held = min(max(load, low), high)
    state = MODELS["mf52"].state(keys, Point(held))
    start = {key: keys[key] for key in _FREE}
    for first, second in ("PEX1", "PEX2"), ("PEY1", "PEY2"), ("REX1", "REX2"), ("REY1", "REY2"):
        start[first] = min(keys[first] + keys[second] * state.f, 1.0)
    for first, second in ("RHY1", "RHY2"), ("RVY1", "RVY2"), ("PVY3", "PVY4"):
        start[first] = keys[first] + keys[second] * state.f
    x, y = state.longitudinal, state.lateral
    start |= {"PDX1": x.D / held, "PKX1": x.K / held, "PHX1": x.H}
    start |= {"PDY1": abs(y.D) / held, "PKY1": y.K / held}
    # With PKY2 = 1, PKY1 is the cornering stiffness per unit load at the nominal load.
    return NEUTRAL | {key: float(x) for key, x in start.items()} | {"FNOMIN": load, "PKY2": 1.0}


def _stand_ins(job: ExportJob, keys: Keys) -> Keys:
    """Return a typical curve for the direction that the set lacks: zeros would divide by zero."""
    if "Fy" not in job.tyre.outputs:
        job.warn(
            "typical-terms", "The lateral and combined-slip terms are typical values, not measured."
        )
        return _COMBINED | {"PCY1": 1.3, "PDY1": keys["PDX1"], "PKY1": -keys["PKX1"]}
    if "Fx" not in job.tyre.outputs:
        job.warn(
            "typical-terms",
            "The longitudinal and combined-slip terms are typical values, not measured.",
        )
        return _COMBINED | {"PCX1": 1.6, "PDX1": keys["PDY1"], "PKX1": abs(keys["PKY1"])}
    return {}


def write(job: ExportJob) -> bytes:
    (low, high), load = job.loads, job.matched_load
    model, outputs = MODELS["mf52"], [output for output in job.tyre.outputs if output in FORCES]
    region = job.region(*(OUTPUTS[output].slip for output in outputs), "gamma")
    at_load = region | {"Fz": (load, load)}
    keys = _start(job, unscaled(magic_keys(job, "mf52", at_load, outputs)), load)
    keys = refitted(job, model, keys, at_load, outputs, free=_FREE)
    stand_ins = _stand_ins(job, keys)
    keys |= stand_ins

    def commonroad(at: Point, output: str) -> Array:
        return receiver(model, keys)(at._replace(Fz=load), output) * at.Fz / load

    if job.depends_on_load or not low <= load <= high:
        job.check([commonroad], outputs, at_load)
        job.note(
            "one-load",
            f"CommonRoad has no load terms. It is matched at {load:.0f} N.",
            f"For another, give {option('load')}.",
        )
    job.check([commonroad], outputs, region)
    job.check_conditions([commonroad])
    job.check_beyond(commonroad, region, "CommonRoad")
    if len(job.tyre.outputs) > len(outputs):
        job.note("no-moments", "CommonRoad has no moments.")

    lines = [*job.comments("#", "CommonRoad's slip is the negative of ours."), "tire:"]
    for key in _TERMS:
        # Its combined-slip formulas get that slip without changing the sign back.
        value = -keys[key] if key in ("RHY1", "RVY6") else keys[key]
        number = np.format_float_positional(value + 0.0, trim="0")  # To YAML, 1e-05 is text.
        remark = "  # not measured" if key in stand_ins else ""
        lines.append(f"  {key[0].lower()}_{key[1:].lower()}: {number}{remark}")
    return text_file(lines)
