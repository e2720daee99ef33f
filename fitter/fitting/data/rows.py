"""The measured values of one output, in the cells of a layout."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fitter.arrays import Array, Mask, quantile, spread_picks
from fitter.fitting.data.coverage import excitation, load_follows_slip, outline
from fitter.fitting.data.layout import BINS, SAMPLE, Layout
from fitter.fitting.data.runs import RigRun, clipped_channel, pick, straight, with_load
from fitter.tyres.point import FORCE_OF, OUTPUTS
from fitter.tyres.stages import Outline, RowKind


@dataclass(frozen=True, eq=False)
class Rows:
    layout: Layout
    output: str
    known: Mapping[str, Array] = field(default_factory=dict)
    """Further columns for an equation: what earlier stages have settled at each row."""

    def __len__(self) -> int:
        return len(self.layout)

    @property
    def swept(self) -> str:
        return self.layout.swept

    @property
    def is_curve(self) -> bool:
        """Whether this is a force against its own slip."""
        return self.output == FORCE_OF[self.swept]

    @property
    def is_combined(self) -> bool:
        """Whether the rows have a slip angle as well as slip."""
        return self.swept == "kappa" and "slip angles" in self.excited

    @property
    def is_pure(self) -> bool:
        """Whether this is Fx in straight running, or Fy or Mz in cornering."""
        output = OUTPUTS[self.output]
        return output.slip == self.swept and bool(output.sign) and not self.is_combined

    @cached_property
    def measured(self) -> Array:
        return np.ascontiguousarray(self.layout.line(self.output), dtype=np.float64)

    @cached_property
    def clipped(self) -> Mask | None:
        """The rows at which the output is only known to lie beyond what was measured."""
        channel = clipped_channel(self.output)
        return (
            self.layout.line(channel) > 0 if any(channel in p for p in self.layout.parts) else None
        )

    @cached_property
    def weight(self) -> Array:
        """The user's weight for each row, and none for a clipped one."""
        weight = np.ascontiguousarray(self.layout.line("weight", 1.0), dtype=np.float64)
        return weight if self.clipped is None else weight * ~self.clipped

    @cached_property
    def table(self) -> Array:
        """A line for each column of the equation."""
        inputs = self.layout.table
        return np.vstack([inputs, *self.known.values()]) if self.known else inputs

    @cached_property
    def centres(self) -> Array:
        """The same for the cells."""
        inputs = [self.layout.centres[name] for name in self.layout.columns]
        return np.array([*inputs, *map(self.layout.means, self.known.values())])

    @cached_property
    def rough_means(self) -> Array:
        """Each cell's mean of the output per unit load, with wild spikes cut down to size."""
        per_load = self.measured / self.layout.load
        most = 2 * quantile(np.abs(per_load[spread_picks(len(self), SAMPLE)]), 0.99) or np.inf
        return self.layout.means(np.clip(per_load, -most, most, out=per_load))

    @cached_property
    def size(self) -> Outline:
        return outline(self.layout, self.rough_means, self.output)

    @cached_property
    def excited(self) -> frozenset[str]:
        """The needs of coefficients that these rows meet."""
        return excitation(self.layout, self.load_follows_slip)

    @cached_property
    def load_follows_slip(self) -> bool:
        return load_follows_slip(self.layout)

    def knowing(self, known: Mapping[str, Array]) -> "Rows":
        return replace(self, known=known)

    @classmethod
    def of_force(cls, run: RigRun, also: Sequence[str] = ()) -> "Rows":
        """Return enough of a recording's swept force to show each sweep, against its conditions."""
        part = run.part
        picks = spread_picks(len(part), max(5 * SAMPLE, 2 * BINS * int(np.ptp(part.sweep))))
        channels = {name: x[picks] for name, x in part.channels.items()}
        channels["sweep"] = part.sweep[picks].astype(np.float64)
        part = with_load(replace(part, channels=channels), 1.0)
        inputs = [name for name in ("Fz", "kappa", "alpha", "gamma", "p") if name in part]
        layout = Layout.of([run._replace(part=part)], run.swept, inputs, also=also)
        return cls(layout, FORCE_OF[run.swept])


class RowSets:
    """Gives the rows of each kind in some runs. Fitting and judging share them."""

    def __init__(
        self, runs: Sequence[RigRun], inputs: Sequence[str], usual: Mapping[str, float]
    ) -> None:
        """An input that a run lacks is at its `usual` value."""
        self.runs, self.inputs, self.usual = runs, inputs, usual
        self._layouts: dict[object, Layout | None] = {}
        self._rows: dict[object, Rows] = {}
        self._found: dict[tuple[RowKind, str], Rows | None] = {}

    def get(self, kind: RowKind, output: str) -> Rows | None:
        """Return the rows of a kind that have `output`, if there are any."""
        if (kind, output) not in self._found:
            self._found[kind, output] = self._find(kind, output)
        return self._found[kind, output]

    def _find(self, kind: RowKind, output: str) -> Rows | None:
        """Kinds that have the same runs share one layout, and one `Rows` for each output."""
        picked = pick(self.runs, kind, output)
        key = (kind if kind != "straight" or "alpha" in self.inputs else "drive/brake", *picked)
        if key not in self._layouts:
            runs = straight([*picked.values()]) if key[0] == "straight" else [*picked.values()]
            swept = "alpha" if kind == "cornering" else "kappa"
            self._layouts[key] = Layout.of(runs, swept, self.inputs, self.usual) if runs else None
        if (layout := self._layouts[key]) is None:
            return None
        return self._rows.setdefault((key, output), Rows(layout, output))
