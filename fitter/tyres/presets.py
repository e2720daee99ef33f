"""Typical tyres for common roads."""

from fitter.errors import unknown
from fitter.tyres.tyre import Tyre

PRESETS = {
    "dry": Tyre("constant", {"B": 10, "C": 1.9, "D": 1, "E": 0.97}),
    "wet": Tyre("constant", {"B": 12, "C": 2.3, "D": 0.82, "E": 1}),
    "snow": Tyre("constant", {"B": 5, "C": 2, "D": 0.3, "E": 1}),
    "ice": Tyre("constant", {"B": 4, "C": 2, "D": 0.1, "E": 1}),
    "asphalt-dry": Tyre("rational", {"Kc": 15.1, "S1": -1.711, "S2": -0.079}),
    # The source prints S2 = −0.0025, which would put wet asphalt below ice.
    "asphalt-wet": Tyre("rational", {"Kc": 25.0, "S1": -1.458, "S2": -0.025}),
    "asphalt-icy": Tyre("rational", {"Kc": 3.1, "S1": -0.606, "S2": -0.093}),
}


def preset(name: str) -> Tyre:
    """Return a typical tyre for a kind of road. It is not a measured tyre.

    Parameters
    ----------
    name : str
        "dry", "wet", "snow" or "ice" for a Magic Formula. "asphalt-dry", "asphalt-wet" or
        "asphalt-icy" for the rational model.

    Returns
    -------
    Tyre
        It has only a longitudinal force, which is proportional to the load.

    Examples
    --------
    >>> fitter.preset("snow").friction([0.1, -1.0]).round(2)
    array([ 0.23, -0.29])
    """
    if name not in PRESETS:
        raise unknown("preset", name, PRESETS)
    return PRESETS[name]
