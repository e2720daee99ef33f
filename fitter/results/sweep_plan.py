"""The sweeps that a rig should run, in order, and the accuracy that they should give."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from fitter.cards import Card, Shown
from fitter.findings import Finding, notes, warnings
from fitter.sweeps import CONTROL
from fitter.text import Table
from fitter.tyres.point import INPUTS, Point, Span
from fitter.tyres.tyre import Tyre


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """One run of a `SweepPlan`: a slip that is swept while the rest is held.

    Attributes
    ----------
    swept : {"kappa", "alpha"}
        The slip that is swept.
    slips : (float, float)
        How far: in κ [-] or in α [rad], with ISO signs.
    span : str
        The same, in words.
    Fz : float
        Load [N].
    gamma : float
        Camber [rad].
    p : float or None
        Pressure [Pa], or None where the set has none.
    alpha : float or None
        The slip angle [rad] that is held while κ is swept.
    point : Point
        These four together.
    reference : bool
        True for a sweep that is repeated, to show whether the tyre drifts.
    accuracy : float
        The accuracy to expect once this sweep and those before it are fitted. It is that of the
        less accurate force, as a share of the peak.

    Examples
    --------
    >>> sweep = fitter.plan("dry", sweeps=1, loads="4 kN", slips="-0.3:0.3")[0]
    >>> sweep.swept, sweep.slips, sweep.Fz
    ('kappa', (-0.3, 0.3), 4000.0)
    """

    swept: str
    Fz: float
    gamma: float = 0.0
    p: float | None = None
    alpha: float | None = None
    slips: Span
    reference: bool = False
    accuracy: float = 0.0

    @property
    def point(self) -> Point:
        return Point(self.Fz, None, self.alpha, self.gamma, self.p)

    @property
    def span(self) -> str:
        low, high = map(INPUTS[self.swept].shown, self.slips)
        is_locked = self.swept == "kappa" and self.slips[0] == -1
        return f"{f'lock ({low})' if is_locked else low} to {high}"

    def sentence(self, tyre: Tyre) -> str:
        """Say what to run. An angle of zero, and the tyre's own pressure, go without saying."""
        held = [INPUTS["Fz"].shown(self.Fz)] * ("Fz" in tyre.ranges)  # Some data has no load.
        others = [name for name in ("alpha", "gamma") if self.point.get(name)]
        if self.p and abs(self.p - tyre.own_conditions.get("p", 0)) > CONTROL["p"].tolerance(
            self.p
        ):
            others.append("p")
        held += [f"{INPUTS[n].label} {INPUTS[n].shown(self.point.get(n))}" for n in others]
        at = f" at {', '.join(held)}" * bool(held)
        return f"Sweep the {INPUTS[self.swept].label} from {self.span}{at}."


def _error_text(accuracy: float) -> str:
    """A forecast stops at the whole peak, which means that a curve is not known at all."""
    return f"{accuracy:.1%}" if accuracy < 1 else "unknown"


@dataclass(frozen=True, kw_only=True)
class SweepPlan(Shown):
    """The sweeps that a rig should run, from `plan`. Index or iterate it for each `Sweep`.

    Attributes
    ----------
    name : str
        The name of the set that it was made from.
    title : str
        What it is a plan for, in words.
    sweeps : tuple of Sweep
        In running order.
    accuracy : float or None
        The set's present accuracy over all that the rig can set, as a share of the peak. None for a
        tyre that has not been measured.
    findings : tuple of Finding
        All that was noticed or assumed, each with a code.

    Examples
    --------
    >>> plan = fitter.plan("dry", sweeps=3)
    >>> plan.title
    '3 sweeps for a new tyre like dry'
    >>> plan[-1].accuracy < plan[0].accuracy
    True
    """

    name: str
    sweeps: tuple[Sweep, ...]
    accuracy: float | None
    findings: tuple[Finding, ...] = ()

    def __len__(self) -> int:
        return len(self.sweeps)

    def __iter__(self) -> Iterator[Sweep]:
        return iter(self.sweeps)

    def __getitem__(self, index: int) -> Sweep:
        return self.sweeps[index]

    def summary(self) -> list[dict[str, Any]]:
        """Return the sweeps as `--json` prints them.

        Returns
        -------
        list of dict
            The fields of each `Sweep`, in running order.

        Examples
        --------
        >>> plan.summary()[0]["swept"]
        'kappa'
        """
        return [asdict(sweep) | {"slips": list(sweep.slips)} for sweep in self]

    def rows(self) -> list[dict[str, Any]]:
        """Return the same as flat rows, with the slips as `from` and `to`."""
        rows = self.summary()
        return [row | dict(zip(("from", "to"), row.pop("slips"), strict=True)) for row in rows]

    @property
    def title(self) -> str:
        subject = f"a new tyre like {self.name}" if self.accuracy is None else self.name
        return f"{len(self)} sweep{'s' * (len(self) > 1)} for {subject}"

    def card(self) -> Card:
        held = [
            n
            for n in ("Fz", "alpha", "gamma", "p")
            if n == "Fz" or any(x.point.get(n) for x in self)
        ]
        rows = [
            [place, INPUTS[sweep.swept].label, sweep.span]
            + [
                "" if (x := sweep.point.get(name)) is None else INPUTS[name].shown(x)
                for name in held
            ]
            + [_error_text(sweep.accuracy), "reference" * sweep.reference]
            for place, sweep in enumerate(self, 1)
        ]
        header = [
            "Run",
            "Sweep",
            "Over",
            *(INPUTS[n].label.capitalize() for n in held),
            "Error after",
            "",
        ]
        now = "" if self.accuracy is None else f" It is now {_error_text(self.accuracy)}."
        has_repeats = any(sweep.reference for sweep in self)
        drift = "The reference sweep is repeated, to show whether the tyre changes during the test."
        locks_early = self[0].slips[0] == -1 and self[-1].slips[0] > -1
        flat_spot = "Locking can ruin a tread, so give the first run a tyre of its own."
        return Card(
            self.title,
            "Expected error bound over the rig's whole range, as a share of peak force: "
            f"{_error_text(self[-1].accuracy)}.{now}",
            [Table(header, rows, "rl" + "r" * (len(held) + 2))],
            notes(self.findings),
            footnotes=[drift] * has_repeats + [flat_spot] * (locks_early and len(self) > 1),
            warnings=warnings(self.findings),
        )
