"""Coefficients of motion resistance: dimensionless, per unit of load. Arguments are in SI.

The published table gives no units. Where they matter, the docstring states our reading.
"""

GRAVITY = 9.81  # m/s²
EVENNESS_FACTORS = {"car": 4.0, "truck": 5.5}


def from_rated_load(rated_load: float) -> float:
    """Return f for a tyre rated to carry `rated_load` [N]. We read the law as taking kgf."""
    return 0.28 * (rated_load / GRAVITY) ** -0.48


def from_arm(
    arm: float, dynamic_radius: float, rolling_radius: float, torque_per_load: float = 0.0
) -> float:
    """Return f from the arm of the road's reaction, and the wheel's torque over its load.

    The torque's term is the loss to slip, which a simulated tyre already has.
    """
    slip_loss = (dynamic_radius - rolling_radius) / (dynamic_radius * rolling_radius)
    return arm / dynamic_radius + torque_per_load * slip_loss


def size_factor(width: float, diameter: float, pressure: float) -> float:
    """Return a number to which f is proportional, to carry a known f to another tyre."""
    return (width * (diameter + width)) ** -0.3 * pressure**-0.5


def rough_road(
    bumps: float, factor: float, unsprung_weight: float, speed: float, load: float, radius: float
) -> float:
    """Return what a rough road adds to f. `bumps` is their summed height over the length."""
    return 13 * factor * unsprung_weight * speed**2 * bumps / (GRAVITY * load * radius)


def uneven_road(evenness: float, factor: float, speed: float) -> float:
    """Return what an evenness index [cm/km] adds to f. We read the law as taking km/h."""
    return factor * 1e-8 * evenness * (3.6 * speed) ** 2
