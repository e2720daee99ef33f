"""How well a set describes data that it was not fitted to."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from fitter.cards import Card, Shown
from fitter.measurement import Measurement
from fitter.results.fit import Residuals, Verdict
from fitter.tyres.tyre import Tyre


@dataclass(frozen=True, kw_only=True)
class Score(Shown):
    name: str
    tyre: Tyre = field(repr=False)
    rmse: float
    rmse_unit: str
    rows_read: int
    rows_used: int
    verdict: Verdict
    reasons: tuple[str, ...]
    notes: tuple[str, ...] = ()
    by_load: tuple[Residuals, ...] = ()
    by_output: tuple[Residuals, ...] = ()
    measurements: tuple[Measurement, ...] = field(default=(), repr=False, compare=False)

    def card(self) -> Card:
        from fitter.results.display import score_card

        return score_card(self)

    def summary(self) -> dict[str, Any]:
        """Return the object that `--json` prints."""
        record = asdict(replace(self, measurements=()))
        del record["measurements"], record["tyre"]
        return record
