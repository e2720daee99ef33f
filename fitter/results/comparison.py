"""Several sets side by side, at one load."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from fitter.results.fit import Estimate, Verdict

if TYPE_CHECKING:
    import pandas as pd

STOPS = {"abs_distance": "ABS stop [m]", "locked_distance": "locked stop [m]"}


@dataclass(frozen=True, kw_only=True)
class Compared:
    id: int | None
    name: str
    model: str
    verdict: Verdict | None
    rmse: float | None
    rmse_unit: str
    coefficients: Mapping[str, float]
    characteristics: Mapping[str, Estimate]
    """The figures that the set has, at the comparison's load."""
    load_measured: bool | None
    """Whether that load lies within the set's range. None if it has no range."""
    largest_difference: float | None
    """From the first set, in Fx/Fz, over the slips that both cover. Positive is more grip."""
    at_slip: float | None
    stops: Mapping[str, Estimate] = field(default_factory=dict)
    """With a speed: `abs_distance` and `locked_distance` [m]."""


@dataclass(frozen=True)
class Comparison:
    load: float
    sets: tuple[Compared, ...]
    notes: tuple[str, ...] = ()
    speed: float | None = None
    vehicle: str | None = None
    """Both are those of the stops, if any were asked for."""

    def summary(self) -> dict[str, Any]:
        """Return the object that `--json` prints."""
        return asdict(self)

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each set."""
        import pandas as pd

        rows = [
            {"name": s.name, "id": s.id, "model": s.model, "verdict": s.verdict, "rmse": s.rmse}
            | {name: estimate.value for name, estimate in {**s.characteristics, **s.stops}.items()}
            | {"largest_difference": s.largest_difference, **s.coefficients}
            for s in self.sets
        ]
        return pd.DataFrame(rows).set_index("name")

    def _repr_html_(self) -> str:
        return self.to_frame().T.to_html(na_rep="")
