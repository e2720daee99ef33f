"""The switches of a .tir file that change its forces: USE_MODE, FE_METHOD and TYRESIDE.

A reader of another syntax shares their meaning by giving these keys to `importing.read_keys`.
What coefficients can say goes into them. How the two slips combine is the tyre's `variant`.
"""

from dataclasses import dataclass

from fitter.errors import DataError
from fitter.findings import Finding
from fitter.tir.keys import SIDES
from fitter.tyres.model import ELLIPSE, UNCOMBINED, combining
from fitter.tyres.models import magic_coefficients as terms
from fitter.tyres.models.magic_algebra import Keys, mirrored, symmetric, without

# The last digit of USE_MODE. The others choose the dynamics and the contact with the road.
NO_FORCES, FX_ONLY, FY_ONLY, EACH_ALONE, COMBINED, TURN_SLIP = range(6)
_LARGEST_MODE = 999
_PAC2002 = 6  # Its FITTYP. Later versions have no FE_METHOD.
_WEIGHTS = (*terms.LONGITUDINAL_COMBINED, *terms.LATERAL_COMBINED, *terms.ALIGNING_COMBINED)
_SWITCHED_OFF = {
    FX_ONLY: ("Fx and My", (*terms.LATERAL, *terms.ALIGNING, *terms.OVERTURNING, *_WEIGHTS)),
    FY_ONLY: ("Fy, Mx and Mz", (*terms.LONGITUDINAL, *terms.ROLLING, *_WEIGHTS)),
}


@dataclass(frozen=True)
class Switches:
    """The three keys as a file has them, with words in capitals and empty where it has none."""

    use_mode: float | None = None
    fe_method: str = ""
    side: str = ""

    def __post_init__(self) -> None:
        mode = self.use_mode
        if mode is not None and (mode % 1 or abs(mode) > _LARGEST_MODE or self.slips > TURN_SLIP):
            raise DataError(
                f"USE_MODE {mode:g} is not known. It has up to three digits, of which the last is "
                "1 to 5. For all forces in combined slip, make it 4."
            )
        if self.slips == NO_FORCES:
            raise DataError(
                f"USE_MODE {mode:g} switches off every force but the load. To use the file's "
                "coefficients, make it 4."
            )
        if self.fe_method not in ("", "YES", "NO"):
            raise DataError(f"FE_METHOD is {self.fe_method[:40]!r}. Make it 'YES' or 'NO'.")
        if self.side not in ("", "UNKNOWN", *SIDES):
            raise DataError(f"TYRESIDE is {self.side[:40]!r}. Make it one of {', '.join(SIDES)}.")

    @property
    def slips(self) -> int:
        return COMBINED if self.use_mode is None else int(abs(self.use_mode)) % 10

    @property
    def is_mirrored(self) -> bool:
        return (self.use_mode or 0) < 0

    def applied(self, keys: Keys, *, adams: bool) -> tuple[Keys, str | None, list[Finding]]:
        """Return the Magic Formula that these switches make of `keys`, its variant, and notes.

        With `adams`, a file with no combined-slip terms gets the friction ellipse, as there.
        """
        variant, mode = None, f"USE_MODE {self.use_mode or 0:g}"
        findings: list[Finding] = []

        def note(code: str, text: str) -> None:
            findings.append(Finding(code, "note", text))

        has_both = bool(keys["PDX1"] and keys["PDY1"])
        needs_ellipse = adams and not (keys["RBX1"] or keys["RBY1"])
        if self.slips in _SWITCHED_OFF:
            kept, idle = _SWITCHED_OFF[self.slips]
            if (rest := without(keys, idle)) != keys:
                keys = rest
                note("use-mode", f"{mode} gives only {kept}. For all, make it 4.")
        elif self.slips == EACH_ALONE and has_both:
            variant = UNCOMBINED
            note("use-mode", f"With {mode}, combined slip is off.")
        elif has_both and (self.fe_method == "YES" if self.fe_method else needs_ellipse):
            variant = ELLIPSE
            cause = "FE_METHOD asks" if self.fe_method else "in Adams without terms for it"
            note("friction-ellipse", f"Combined slip follows a friction ellipse, as {cause}.")
        if self.slips == TURN_SLIP:
            note("no-turn-slip", f"{mode} asks for turn slip. These are the forces without it.")
        keys = without(keys, _WEIGHTS) if variant else keys
        if self.side == "SYMMETRIC" and symmetric(keys) != keys:
            keys = symmetric(keys)
            note("made-symmetric", "TYRESIDE is SYMMETRIC, so its asymmetry terms are zero.")
        elif self.is_mirrored and self.side != "SYMMETRIC":
            keys = mirrored(keys)
            note("mirrored", f"{mode} mirrors the tyre, so its asymmetry terms changed sign.")
        return keys, variant, findings


def written(variant: str | None, fit_type: int) -> dict[str, int | str]:
    """Return the switches that give a variant in a file of this version, if any can."""
    if combining(variant) == UNCOMBINED:
        return {"USE_MODE": EACH_ALONE}
    return {"FE_METHOD": "YES"} if combining(variant) == ELLIPSE and fit_type == _PAC2002 else {}
