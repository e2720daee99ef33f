"""What a bank and the body's roll, which hide each other in `ay`, leave in doubt of the grip."""

from collections.abc import Iterator

from fitter.findings import Finding, option
from fitter.identification.estimation import USUAL_ROLL_GRADIENT, Estimator
from fitter.identification.keys import AY_SCALE
from fitter.vehicle.description.banking import SHORTFALL

_MOST_ROLL_GRADIENT = 0.09  # rad at 1 g, of a soft road car.
# rad at 1 g: what the sensors leave open of a bank, even if the body's roll is known. It is more
# with no sideslip logged, whose rate must then come from the model.
_BANK_ERROR, _SIMULATED_BANK_ERROR = 0.005, 0.01


class BodyRoll:
    """Of an estimator that is solved. It concerns only the lateral force."""

    def __init__(self, estimator: Estimator) -> None:
        self._curves, self._stated = estimator.curves, estimator.vehicle.body.roll_per_g
        self.may_be_banked = estimator.cornering is not None and estimator.road.into_turns
        """Whether the turns are banked, or `ay` reads like neither a level nor a rolling sensor."""
        is_known = estimator.knows_roll_gradient or AY_SCALE in estimator.plan.held
        self._is_hidden = self.may_be_banked and not is_known
        # The stated roll that `ay` lacks on a road that is taken for level. Either the sensor is
        # levelled, or a bank cancels that much.
        self._missing = 0.0
        if AY_SCALE in estimator.plan.places and not estimator.road.into_turns:
            gain = estimator.values[AY_SCALE]
            if (missing := 1 + self._stated - gain) > SHORTFALL:
                self._missing, self.may_be_banked = missing, abs(gain - 1) > _BANK_ERROR
        self._bank_error = _BANK_ERROR if estimator.has_sideslip else _SIMULATED_BANK_ERROR

    def bank_error(self, force: str) -> float:
        """Return the standard deviation that a bank gives to a force, as a share."""
        return self._false_grip(force, self._bank_error) if self.may_be_banked else 0.0

    def share_left(self, force: str) -> float:
        """Return the share of a force that is left if the body rolls as far as the log allows."""
        further = _MOST_ROLL_GRADIENT - USUAL_ROLL_GRADIENT if self._is_hidden else self._missing
        return 1 / (1 + self._false_grip(force, further))

    def _false_grip(self, force: str, roll_gradient: float) -> float:
        """Return the share of grip that a roll [rad at 1 g] passes for, where a bank hides it.

        It looks like more side force, and like less of the bank that adds to the load.
        """
        if force != "Fy":
            return 0.0
        load_factor = self._curves.load_factor
        return roll_gradient * load_factor * (1 + self._curves.used[force] ** 2 * load_factor)

    def findings(self) -> Iterator[Finding]:
        if self._is_hidden:
            text = (
                "Banking cannot be separated from body roll, so no peak friction is given. The "
                "sets assume little roll; with more, the true grip is lower."
            )
            yield Finding("lean-hidden", "caution", text, "Give body.roll_per_g, even if it is 0.")
        if self._missing:
            gain = f"ay_scale={1 + self._stated:.3f}"
            text = (
                "ay shows less body roll than body.roll_per_g. Its sensor is taken to be levelled. "
                "If it rolls with the body, the turns are banked and the grip is lower."
            )
            yield Finding("lean-missing", "warning", text, f"Then give {option('fix', gain)}.")
