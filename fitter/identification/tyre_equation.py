"""The tyre's equation, as the compiled step calls it for each wheel."""

from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from fitter.identification.variables import AxleTyre, Contact
from fitter.symbolic.tracing import Value, gradient
from fitter.tyres.model import Model
from fitter.tyres.point import FORCES, Point
from fitter.vehicle.equations import against_slips, combined


class CombinedSlip(Enum):
    """Where the forces under both slips at once come from."""

    OWN = auto()
    """The formula's own weighting functions."""
    SIMILARITY = auto()
    """The pure curves, as the simulator combines them."""
    NONE = auto()
    """Straight running needs only the pure Fx, and its slope."""


class TyreForm(NamedTuple):
    """All that decides a tyre's compiled code."""

    model: Model
    outputs: tuple[str, ...]
    fitted: tuple[str, ...]
    """The coefficients by which derivatives are carried."""
    given: tuple[str, ...]
    """The others that act."""
    spanned: tuple[str, ...]
    """The inputs that have a span, beyond which their terms are held."""
    combined_slip: CombinedSlip

    def fitting(self, names: Collection[str]) -> "TyreForm":
        """Return it with derivatives by no other coefficients than these."""
        rest = (name for name in self.fitted if name not in names)
        fitted = tuple(name for name in self.fitted if name in names)
        return self._replace(fitted=fitted, given=(*rest, *self.given))

    @property
    def _has_aspect(self) -> bool:
        """Whether two curves are combined, which takes the ratio of their reference slips."""
        return self.combined_slip is CombinedSlip.SIMILARITY and set(FORCES) <= set(self.outputs)

    @property
    def fitted_count(self) -> int:
        return len(self.fitted) + self._has_aspect

    @property
    def size(self) -> int:
        return self.fitted_count + len(self.given) + 2 * len(self.spanned)

    def numbers(self, tyre: AxleTyre) -> Iterator[Value]:
        """Yield the `size` numbers that `forces` takes. The fitted ones come first."""
        yield from (tyre.coefficients[name] for name in self.fitted)
        if self._has_aspect:
            yield tyre.reference_lateral_slip / tyre.reference_slip
        yield from (tyre.coefficients[name] for name in self.given)
        yield from (end for name in self.spanned for end in tyre.spans[name])

    def forces(self, numbers: Sequence[Value], at: Contact) -> list[Value]:
        """Return Fx, Fy and Mz or, with no combined slip, Fx and ∂Fx/∂κ."""
        rest = iter(numbers)
        values = {name: next(rest) for name in self.fitted}
        aspect = next(rest) if self._has_aspect else 1.0
        values |= {name: next(rest) for name in self.given}
        spans = {name: (next(rest), next(rest)) for name in self.spanned}
        conditions = Point(at.load, gamma=at.camber, Vx=at.speed)
        tyre = against_slips(self.model, self.outputs, values, spans, conditions)
        match self.combined_slip:
            case CombinedSlip.NONE:
                (Fx,) = tyre(["Fx0"], at.slip, 0.0)
                return [Fx, *gradient(Fx, [at.slip])]
            case CombinedSlip.OWN:
                return tyre(["Fx", "Fy", "Mz"], at.slip, at.lateral_slip)
            case CombinedSlip.SIMILARITY:
                return combined([tyre], [self.outputs], at.slip, at.lateral_slip, aspect)
