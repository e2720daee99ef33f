"""Names for a vehicle's two axles and four corners."""

from collections.abc import Callable
from enum import IntEnum, StrEnum
from typing import Generic, NamedTuple, TypeVar

from fitter.symbolic.tracing import Value

T = TypeVar("T")


class Axle(StrEnum):
    """Its value is its name in a vehicle's file."""

    FRONT = "front"
    REAR = "rear"

    @property
    def other(self) -> "Axle":
        return self.pick(Axle.REAR, Axle.FRONT)

    @property
    def left(self) -> "Corner":
        return self.pick(Corner.FRONT_LEFT, Corner.REAR_LEFT)

    @property
    def right(self) -> "Corner":
        return self.pick(Corner.FRONT_RIGHT, Corner.REAR_RIGHT)

    @property
    def corners(self) -> tuple["Corner", "Corner"]:
        return self.left, self.right

    def pick(self, front: T, rear: T) -> T:
        """Return the one that is this axle's."""
        return front if self is Axle.FRONT else rear

    def share(self, front_share: Value) -> Value:
        """Return this axle's share of something, given the front's."""
        return self.pick(front_share, 1 - front_share)


class Corner(IntEnum):
    """Its value is its place in `Vehicle.wheels` and in a `PerWheel`."""

    FRONT_LEFT = 0
    FRONT_RIGHT = 1
    REAR_LEFT = 2
    REAR_RIGHT = 3

    @property
    def axle(self) -> Axle:
        return Axle.FRONT if self in Axle.FRONT.corners else Axle.REAR

    @property
    def side(self) -> float:
        """1 on the left and −1 on the right, like the y axis."""
        return 1.0 if self is self.axle.left else -1.0

    @property
    def opposite(self) -> "Corner":
        """The other end of its axle."""
        return self.axle.right if self is self.axle.left else self.axle.left


class PerWheel(NamedTuple, Generic[T]):
    """One of something for each wheel. A `Corner` indexes it."""

    front_left: T
    front_right: T
    rear_left: T
    rear_right: T


def per_wheel(make: Callable[[Corner], T]) -> PerWheel[T]:
    return PerWheel(*map(make, Corner))


def axle_sum(values: PerWheel[Value], axle: Axle) -> Value:
    return values[axle.left] + values[axle.right]
