"""A gallery of synthetic tyres and tests, of kinds that `rigs.py` lacks. No rig has a fault.

The fit's few factors were set on `CALIBRATION`. The figures of `SECOND` then showed faults, which
were mended, so `HELD_OUT` alone had no part in any choice. Each was fixed before it was first
fitted, so change none of them: add another.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.rigs import FAMILIES

_FINE = np.concatenate([[0], np.geomspace(1e-6, 60, 4000)])


@dataclass(frozen=True)
class Specimen:
    """A true tyre and its measurements."""

    friction: Callable
    """Of slip, load and camber: the force per load, positive for a positive slip."""
    span: tuple[float, float]
    loads: np.ndarray
    cambers: np.ndarray
    lateral: bool
    files: list[pd.DataFrame]
    options: dict = field(default_factory=dict)


def _unit(raw):
    """Return a shape with a peak of 1 and a first slope of 1."""
    peak, slope = raw(_FINE).max(), raw(np.array(1e-5)) / 1e-5
    return lambda x: raw(x * peak / slope) / peak


def _family(rng, *names):
    return _unit(FAMILIES[rng.choice(names or list(FAMILIES))](rng))


def _dugoff(rng):
    fade = rng.uniform(0.002, 0.012)
    return _unit(lambda x: np.where(x < 0.5, x, 1 - 0.25 / np.maximum(x, 0.5)) * np.exp(-fade * x))


def _rational(rng):
    middle, sliding = rng.uniform(0.3, 1.5), rng.uniform(0.5, 0.85)
    return _unit(lambda x: (x + sliding * 0.1 * x * x) / (1 + 0.2 * middle * x + 0.1 * x * x))


def _saturating(rng):
    power = rng.uniform(1.3, 3)
    return lambda x: x / (1 + x**power) ** (1 / power)


def _janosi(x):
    """Janosi and Hanamoto's shear law, summed over a contact patch."""
    length = 2 * np.maximum(x, 1e-9)
    return 1 + np.expm1(-length) / length


def _tyre(rng, shape, nominal, friction, stiffness, stiffness_power=(-0.35, 0.0)):
    """Return friction against slip, load and camber, with figures drawn from these spans."""
    peak, slope = rng.uniform(*friction), rng.uniform(*stiffness)
    powers = rng.uniform(-0.18, -0.02), rng.uniform(*stiffness_power)

    def curve(slip, load, camber=0.0):
        top = peak * (load / nominal) ** powers[0]
        rise = slope * (load / nominal) ** powers[1]
        return np.sign(slip) * top * shape(np.abs(slip) * rise / top)

    return curve


def _frame(friction, slip, load, camber, noise, lateral):
    force = load * (friction(slip, load, camber) + noise)
    names = ("alpha [rad]", "Fy [N]") if lateral else ("kappa [-]", "Fx [N]")
    return pd.DataFrame({names[0]: slip, "Fz [N]": load, names[1]: -force if lateral else force})


def _measured(rng, friction, span, loads, *, lateral=False, cambers=(0.0,), **how):
    """Measure each load and camber: as a timed recording out and back, or as a table."""
    timed = how.get("timed", rng.random() < 0.5) and "slips" not in how
    rows, size = int(rng.integers(*how.get("rows", (40, 200)))), how.get("noise", (0.003, 0.015))
    size = rng.uniform(*size) * np.abs(friction(np.linspace(*span, 50), np.median(loads))).max()
    memory, by_load, frames = rng.uniform(0, 0.8) * timed, rng.random() < 0.5, []
    for camber in cambers:
        for load in loads:
            slip = how["slips"](rows) if "slips" in how else np.linspace(*span, rows)
            slip = np.concatenate([slip, slip[::-1]]) if timed else slip
            noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=len(slip)))
            noise *= size * (1.0 if by_load else np.median(loads) / load)
            held = load * (1 + 0.005 * timed * rng.normal(size=len(slip)))
            frames.append(_frame(friction, slip, held, camber, noise, lateral))
            if len(cambers) > 1:
                frames[-1]["camber [rad]"] = camber
    files = frames if how.get("separate") else [pd.concat(frames, ignore_index=True)]
    if timed:
        files = [each.assign(**{"time [s]": np.arange(len(each)) / 50}) for each in files]
    if how.get("shuffled"):
        files = [each.iloc[rng.permutation(len(each))] for each in files]
    options = {"model": "mf61"} if len(cambers) > 1 else {}
    return Specimen(friction, span, np.array(loads), np.array(cambers), lateral, files, options)


def _loads(rng, nominal, counts=(3, 5)):
    return nominal * np.linspace(0.6, 1.4, rng.choice(counts)) if counts != (1,) else [nominal]


def _leaning(rng, upright, thrust):
    """Camber acts as a slip angle, so its thrust saturates with the rest."""
    share, loss = rng.uniform(*thrust), rng.uniform(0, 0.15)

    def curve(slip, load, camber=0.0):
        return upright(slip + share * np.tan(0.8 * camber), load) * (1 - loss * camber**2)

    return curve


def motorcycle(rng):
    nominal = rng.uniform(1100, 1900)
    upright = _tyre(rng, _family(rng), nominal, (1.1, 1.45), (11, 18))
    cambers = np.radians([-45, -25, 0, 25, 45] if rng.random() < 0.5 else [0, 15, 30, 45])
    tyre, loads = _leaning(rng, upright, (0.05, 0.09)), _loads(rng, nominal, (3,))
    separate = rng.random() < 0.5
    return _measured(
        rng, tyre, (-0.25, 0.25), loads, lateral=True, cambers=cambers, separate=separate
    )


def bicycle(rng):
    nominal = rng.uniform(350, 600)
    upright = _tyre(rng, _saturating(rng), nominal, (0.8, 1.2), (9, 16), (-0.6, -0.2))
    tyre, cambers = _leaning(rng, upright, (0.04, 0.1)), np.radians([-20, 0, 20])
    loads = _loads(rng, nominal, (3,))
    return _measured(rng, tyre, (-0.2, 0.2), loads, lateral=True, cambers=cambers)


def truck(rng):
    nominal, lateral = rng.uniform(20e3, 40e3), rng.random() < 0.5
    tyre = _tyre(rng, _family(rng), nominal, (0.6, 0.85), (5, 9) if lateral else (8, 16))
    span = (-0.3, 0.3) if lateral else (-1.0, 0.0)
    return _measured(rng, tyre, span, _loads(rng, nominal), lateral=lateral)


def kart(rng):
    nominal = rng.uniform(300, 700)
    tyre = _tyre(rng, _rational(rng), nominal, (1.4, 2.2), (22, 45), (-0.5, -0.1))
    return _measured(rng, tyre, (-0.25, 0.25), _loads(rng, nominal), lateral=rng.random() < 0.7)


def aircraft(rng):
    nominal, lateral = rng.uniform(60e3, 250e3), rng.random() < 0.5
    tyre = _tyre(rng, _dugoff(rng), nominal, (0.45, 0.7), (4, 9))
    span = (0.0, 0.4) if lateral else (-1.0, 0.0)
    return _measured(rng, tyre, span, _loads(rng, nominal, (3,)), lateral=lateral)


def snow(rng):
    nominal, plough = rng.uniform(3000, 5000), rng.uniform(0, 0.012)
    shape = _unit(lambda x: np.tanh(x) + plough * np.minimum(x, 30))
    tyre = _tyre(rng, shape, nominal, (0.25, 0.5), (4, 10))
    return _measured(rng, tyre, (-0.8, 0.8), _loads(rng, nominal), noise=(0.01, 0.04))


def ice(rng):
    nominal, sliding, width = rng.uniform(3000, 5000), rng.uniform(0.45, 0.8), rng.uniform(3, 10)
    shape = _unit(lambda x: np.tanh(x) * (sliding + (1 - sliding) * np.exp(-x / width)))
    tyre = _tyre(rng, shape, nominal, (0.08, 0.2), (3, 9))
    span = (-0.5, 0.0) if rng.random() < 0.5 else (-0.3, 0.3)
    return _measured(rng, tyre, span, _loads(rng, nominal), noise=(0.01, 0.03), rows=(100, 400))


def gravel(rng):
    nominal, wedge = rng.uniform(3000, 6000), rng.uniform(0.1, 0.35)
    shape = _unit(lambda x: (1 - wedge) * (1 - np.exp(-x)) + wedge * np.tanh(x / 10))
    tyre = _tyre(rng, shape, nominal, (0.55, 0.8), (6, 12))
    return _measured(rng, tyre, (-1.0, 0.0), _loads(rng, nominal), noise=(0.02, 0.05))


def _sinking(rng, nominal, friction, stiffness, resistance, digging):
    """Return a net traction: the shear of the ground, less a resistance that grows with slip."""
    gross = _tyre(rng, _janosi, nominal, friction, stiffness)
    rolling, growth = rng.uniform(*resistance), rng.uniform(*digging)

    def curve(slip, load, camber=0.0):
        return gross(slip, load) - rolling * (load / nominal) ** 0.3 * (1 + growth * np.abs(slip))

    return curve


def soil(rng):
    nominal = rng.uniform(4000, 25e3)
    tyre = _sinking(rng, nominal, (0.5, 0.9), (3, 10), (0.04, 0.14), (0, 0.2))
    loads = _loads(rng, nominal, (1,) if rng.random() < 0.5 else (3,))
    return _measured(rng, tyre, (0.0, 0.6), loads, rows=(30, 300), noise=(0.0, 0.02))


def sand(rng):
    nominal = rng.uniform(80, 3000)
    tyre = _sinking(rng, nominal, (0.4, 0.6), (1.5, 4), (0.08, 0.2), (0.2, 0.8))
    loads = _loads(rng, nominal, (1,) if rng.random() < 0.5 else (3,))
    return _measured(rng, tyre, (-0.2, 0.8), loads, rows=(15, 120), noise=(0.005, 0.03))


def _car(rng, shape=None):
    nominal = rng.uniform(2500, 6000)
    return nominal, _tyre(rng, shape or _family(rng), nominal, (0.8, 1.2), (14, 28))


def ply_steer(rng):
    nominal, plain = _car(rng)
    shift, cone = np.radians(rng.uniform(-3, 3)), rng.uniform(-0.03, 0.03)

    def tyre(slip, load, camber=0.0):
        return plain(slip + shift, load) + cone

    return _measured(rng, tyre, (-0.28, 0.28), _loads(rng, nominal), lateral=True)


def unequal_sides(rng):
    nominal, plain = _car(rng)
    grip = rng.uniform(0.85, 1.15)

    def tyre(slip, load, camber=0.0):
        return np.where(slip < 0, grip * plain(slip / grip, load), plain(slip, load))

    return _measured(rng, tyre, (-0.3, 0.3), _loads(rng, nominal), lateral=rng.random() < 0.5)


def _exact_points(rng, shape, power):
    nominal, tyre = _car(rng, shape)
    lateral = rng.random() < 0.3
    reach = rng.uniform(0.2, 0.3) if lateral else rng.choice([0.3, 0.5, 1.0, -0.5, -1.0])
    span = (min(reach, 0.0), max(reach, 0.0))
    loads = _loads(rng, nominal, (1,) if rng.random() < 0.7 else (3,))
    how = {"slips": lambda n: reach * np.linspace(0, 1, n) ** power, "rows": (4, 13)}
    return _measured(rng, tyre, span, loads, lateral=lateral, noise=(0, 0), **how)


def fem_points(rng):
    shape = _family(rng, "Magic Formula", "brush", "Burckhardt")
    return _exact_points(rng, shape, rng.choice([1.0, 2.0]))


def other_fem_points(rng):
    shapes = _family(rng, "TMeasy"), _family(rng, "LuGre"), _dugoff(rng), _rational(rng)
    return _exact_points(rng, shapes[rng.integers(4)], rng.uniform(1, 2.5))


def _scattered(rng, draw, **how):
    nominal, tyre = _car(rng)

    def slips(rows):
        return np.sort(np.append(draw(rows - 2), [-0.4, 0.4]))

    noise = (0, 0) if rng.random() < 0.3 else (0.003, 0.015)
    loads = _loads(rng, nominal, (1,) if rng.random() < 0.3 else (3, 5))
    return _measured(rng, tyre, (-0.4, 0.4), loads, slips=slips, noise=noise, **how)


def uneven_slips(rng):
    return _scattered(rng, lambda rows: rng.uniform(-0.4, 0.4, rows), rows=(20, 200))


def unordered_slips(rng):
    def draw(rows):
        return 0.4 * np.tanh(rng.normal(0, 0.6, rows))

    return _scattered(rng, draw, rows=(20, 200), shuffled=True)


def file_for_each_load(rng):
    (nominal, tyre), lateral = _car(rng), rng.random() < 0.5
    return _measured(rng, tyre, (-0.3, 0.3), _loads(rng, nominal), lateral=lateral, separate=True)


def tractor(rng):
    nominal = rng.uniform(10e3, 35e3)
    tyre = _sinking(rng, nominal, (0.55, 0.95), (4, 9), (0.03, 0.1), (0, 0.5))
    return _measured(rng, tyre, (-0.35, 0.5), _loads(rng, nominal, (2, 3)), noise=(0.01, 0.04))


def scooter(rng):
    nominal = rng.uniform(500, 1100)
    upright = _tyre(rng, _dugoff(rng), nominal, (0.9, 1.25), (9, 15))
    tyre, cambers = _leaning(rng, upright, (0.05, 0.1)), np.radians([0, 10, 20, 30])
    loads = _loads(rng, nominal, (2, 3))
    return _measured(rng, tyre, (-0.18, 0.18), loads, lateral=True, cambers=cambers)


def wet_road(rng):
    nominal, sliding, width = rng.uniform(3000, 6000), rng.uniform(0.5, 0.8), rng.uniform(6, 20)
    shape = _unit(lambda x: (1 - np.exp(-x)) * (sliding + (1 - sliding) / (1 + (x / width) ** 2)))
    tyre = _tyre(rng, shape, nominal, (0.5, 0.85), (14, 26))
    loads = _loads(rng, nominal, (1,) if rng.random() < 0.5 else (3,))
    return _measured(rng, tyre, (-1.0, 0.0), loads, noise=(0.01, 0.04), rows=(100, 500))


def slick(rng):
    nominal = rng.uniform(2500, 7000)
    tyre = _tyre(rng, _family(rng), nominal, (1.5, 2.0), (35, 70), (-0.6, -0.2))
    return _measured(rng, tyre, (-0.16, 0.16), _loads(rng, nominal), lateral=rng.random() < 0.5)


def robot_wheel(rng):
    nominal = rng.uniform(8, 60)
    tyre = _tyre(rng, _saturating(rng), nominal, (0.5, 1.0), (4, 12))
    loads = _loads(rng, nominal, (1,) if rng.random() < 0.5 else (2, 3))
    return _measured(rng, tyre, (0.0, 0.9), loads, noise=(0.01, 0.04), rows=(20, 100))


def drifting(rng):
    nominal, tyre = _car(rng, _rational(rng) if rng.random() < 0.5 else None)
    return _measured(rng, tyre, (0.0, 0.7), _loads(rng, nominal, (2, 4)), lateral=True)


def digitised_plot(rng):
    """Some points read off a published figure, closer together where the curve bends."""
    nominal, tyre = _car(rng)
    reach = rng.choice([0.4, -0.4, -1.0])
    how = {
        "slips": lambda n: reach * np.r_[0, np.sort(rng.random(n - 2) ** 2), 1],
        "rows": (10, 25),
    }
    span, loads = (
        (min(reach, 0.0), max(reach, 0.0)),
        _loads(rng, nominal, (1,) if rng.random() < 0.5 else (3,)),
    )
    return _measured(rng, tyre, span, loads, noise=(0.002, 0.008), **how)


def packed_snow_trailer(rng):
    nominal = rng.uniform(3000, 5000)
    tyre = _tyre(rng, _family(rng, "Burckhardt", "TMeasy", "LuGre"), nominal, (0.2, 0.4), (5, 12))
    return _measured(rng, tyre, (-0.6, 0.6), [nominal], noise=(0.03, 0.06), rows=(200, 900))


def skid_trailer(rng):
    """Braking alone, with a rolling resistance and a rolling radius that is slightly off."""
    nominal, resistance = rng.uniform(3000, 20e3), rng.uniform(0.005, 0.02)
    shape = _family(rng) if rng.random() < 0.7 else _rational(rng)
    plain, shift = _tyre(rng, shape, nominal, (0.45, 0.95), (9, 24)), rng.normal(0, 0.001)

    def tyre(slip, load, camber=0.0):
        return plain(slip + shift, load) - resistance

    loads = _loads(rng, nominal, (1,) if rng.random() < 0.5 else (2, 3))
    return _measured(rng, tyre, (-1.0, 0.0), loads, noise=(0.015, 0.05), rows=(80, 600))


def soil_off_zero(rng):
    """Soil again, measured only from a slip at which the wheel may already pull."""
    nominal = rng.uniform(4000, 25e3)
    tyre = _sinking(rng, nominal, (0.5, 0.9), (3, 10), (0.04, 0.14), (0, 0.2))
    loads = _loads(rng, nominal, (1,) if rng.random() < 0.5 else (3,))
    return _measured(rng, tyre, (0.02, 0.6), loads, rows=(6, 300), noise=(0.0, 0.02))


def ply_steer_one_way(rng):
    nominal, plain = _car(rng)
    shift = np.radians(rng.uniform(-2, 2))

    def tyre(slip, load, camber=0.0):
        return plain(slip + shift, load)

    span = (0.0, 0.25) if rng.random() < 0.5 else (0.01, 0.25)
    return _measured(rng, tyre, span, _loads(rng, nominal, (1, 3)), lateral=True, rows=(15, 200))


def drawbar_test(rng):
    """A few steady pulls in a field, none of them at zero slip."""
    nominal, resistance = rng.uniform(2000, 30e3), rng.uniform(0.02, 0.12)
    gross = _tyre(rng, _saturating(rng), nominal, (0.45, 0.85), (3, 8))

    def tyre(slip, load, camber=0.0):
        return gross(slip, load) - resistance

    loads = _loads(rng, nominal, (1,) if rng.random() < 0.5 else (2, 3))
    span = (rng.uniform(0.01, 0.06), 0.5)
    return _measured(rng, tyre, span, loads, timed=False, rows=(8, 60), noise=(0.005, 0.025))


def steered_one_way(rng):
    """A rig that steers to one side only, and whose zero is up to a degree off."""
    nominal, shape = rng.uniform(2500, 25e3), _family(rng) if rng.random() < 0.7 else _dugoff(rng)
    plain = _tyre(rng, shape, nominal, (0.7, 1.2), (7, 22))
    shift, cone = np.radians(rng.uniform(-1, 1)), rng.uniform(-0.02, 0.02)

    def tyre(slip, load, camber=0.0):
        return plain(slip + shift, load) + cone

    span = (np.radians(rng.choice([0.0, 0.25, 1.0])), 0.26)
    return _measured(rng, tyre, span, _loads(rng, nominal, (1, 3, 4)), lateral=True)


CALIBRATION = (motorcycle, truck, snow, soil, ply_steer, fem_points, uneven_slips, kart)
SECOND = (
    *(bicycle, aircraft, ice, gravel, sand, unequal_sides, other_fem_points),
    *(unordered_slips, file_for_each_load, wet_road, soil_off_zero, ply_steer_one_way),
)
HELD_OUT = (
    *(tractor, scooter, skid_trailer, slick, robot_wheel, drifting, digitised_plot),
    *(packed_snow_trailer, drawbar_test, steered_one_way),
)
