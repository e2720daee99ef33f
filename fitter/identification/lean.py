"""What a bank and the body's lean, which hide each other in `ay`, leave in doubt of the grip."""

from collections.abc import Iterator

from fitter.findings import Finding, option
from fitter.identification.estimation import AY_SCALE, USUAL_LEAN, Search
from fitter.vehicle.description.banking import SHORTFALL

_MOST_LEAN = 0.09  # rad at 1 g, of a soft road car.
# rad at 1 g: what the sensors leave open of a bank, even if the lean is known. It is more with no
# sideslip logged, whose rate must then come from the model.
_BANK_DOUBT, _SIMULATED_BANK_DOUBT = 0.005, 0.01


class Lean:
    """Of a search that is solved. It concerns only the lateral force."""

    def __init__(self, search: Search) -> None:
        self._curves, self._stated = search.curves, search.vehicle.body.roll_per_g
        self.may_be_banked = "Fy" in search.terms and search.road.into_turns
        """Whether the turns are banked, or `ay` reads like neither a level nor a leaning sensor."""
        is_known = search.knows_lean or AY_SCALE in search.plan.held
        self._is_hidden = self.may_be_banked and not is_known
        # The stated lean that `ay` lacks on a road that is taken for level. Either the sensor is
        # levelled, or a bank cancels that much.
        self._missing = 0.0
        if AY_SCALE in search.plan.places and not search.road.into_turns:
            gain = search.values[AY_SCALE]
            if (missing := 1 + self._stated - gain) > SHORTFALL:
                self._missing, self.may_be_banked = missing, abs(gain - 1) > _BANK_DOUBT
        self._bank_doubt = _BANK_DOUBT if search.has_sideslip else _SIMULATED_BANK_DOUBT

    def bank_error(self, force: str) -> float:
        """Return the standard deviation that a bank gives to a force, as a share."""
        return self._false_grip(force, self._bank_doubt) if self.may_be_banked else 0.0

    def share_left(self, force: str) -> float:
        """Return the share of a force that is left if the body leans as far as the log allows."""
        further = _MOST_LEAN - USUAL_LEAN if self._is_hidden else self._missing
        return 1 / (1 + self._false_grip(force, further))

    def _false_grip(self, force: str, lean: float) -> float:
        """Return the share of grip that a `lean` [rad at 1 g] passes for, where a bank hides it.

        It looks like more side force, and like less of the bank that adds to the load.
        """
        if force != "Fy":
            return 0.0
        pressed = self._curves.pressed
        return lean * pressed * (1 + self._curves.used[force] ** 2 * pressed)

    def findings(self) -> Iterator[Finding]:
        if self._is_hidden:
            text = (
                "A bank hides how far the body leans, so no peak is claimed. The sets have the "
                "grip of a stiff car, and a body that leans further has less."
            )
            yield Finding("lean-hidden", "caution", text, "Give body.roll_per_g, even if it is 0.")
        if self._missing:
            gain = f"ay_scale={1 + self._stated:.3f}"
            text = (
                "ay shows less lean than body.roll_per_g. Its sensor is taken to be levelled. If "
                "it leans with the body, the turns are banked and the grip is lower."
            )
            yield Finding("lean-missing", "warning", text, f"Then give {option('fix', gain)}.")
