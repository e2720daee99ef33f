"""A track: as its file has it, and as the line that is driven."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitter.arrays import Array
from fitter.findings import Finding
from fitter.measurement import DataLike


class Survey(NamedTuple):
    """What a file says of a track, in SI units."""

    name: str
    channels: Mapping[str, Array]
    """`x` and `y`; or `distance` and `curvature`; or a log's `t` with some of its channels."""
    findings: tuple[Finding, ...] = ()


class Line(NamedTuple):
    """Points along a path. The last point of a closed one is its first again."""

    distance: Array
    """From the start [m]."""
    curvature: Array
    """[1/m], positive to the left."""
    place: NDArray[Any]
    """x + iy [m]."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Track:
    """The line on which laps were timed. Give it to `lap` again to save reading it.

    Attributes
    ----------
    name : str
        What the track is called.
    closed : bool
        Whether it is a circuit.
    length : float
        Its length [m].
    tightest_radius : float or None
        Of its tightest corner [m], or None on a straight.
    line : Line
        Arrays of the `distance` [m], the `curvature` [1/m], positive to the left, and the `place`
        as x + iy [m].
    smoothing : float
        The length [m] over which the noise of its points was averaged out.
    rivals : tuple of Line
        Other lines that its points allow. They show how well the points settle a lap time.
    logged_time : float or None
        The time [s] that the lap took, if it is from a log.
    logged_speed : ndarray or None
        The logged speed [m/s] at each point.
    findings : tuple of Finding
        All that was noticed or assumed, each with a code.

    Examples
    --------
    >>> track = fitter.lap("dry").track
    >>> track.name, track.closed, round(track.length, -1)
    ('autocross', True, 690.0)
    """

    name: str
    closed: bool
    line: Line = field(repr=False)
    smoothing: float = 0.0
    rivals: tuple[Line, ...] = field(default=(), repr=False)
    logged_time: float | None = None
    logged_speed: Array | None = field(default=None, repr=False)
    findings: tuple[Finding, ...] = ()

    @property
    def length(self) -> float:
        """In m."""
        return float(self.line.distance[-1])

    @property
    def tightest_radius(self) -> float | None:
        """In m, or None on a straight."""
        most = float(np.abs(self.line.curvature).max())
        return 1 / most if most * self.length > 1e-6 else None

    def summary(self) -> dict[str, Any]:
        """Return its name and its main figures, in SI units.

        Returns
        -------
        dict

        Examples
        --------
        >>> round(track.summary()["tightest_radius"])
        6
        """
        return {
            "name": self.name,
            "closed": self.closed,
            "length": self.length,
            "tightest_radius": self.tightest_radius,
            "smoothing": self.smoothing,
            "logged_time": self.logged_time,
        }


TrackLike = Track | DataLike
"""A track, a built-in one's name, a table of its line, or a vehicle's log of it."""
