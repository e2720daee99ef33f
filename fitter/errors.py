"""The exceptions that users can act on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from fitter.findings import spelled

DAMAGED = "damaged"
"""The code of a `StoreError` about one set or measurement, in a store that can still be used."""
UNKNOWN = "unknown-name"


class FitterError(Exception):
    """A problem that you can put right. Its message names the cause and the remedy.

    Any other exception is a bug in this package.

    Attributes
    ----------
    code : str or None
        A stable name for the cause, where a program has to tell it from others.
    text : str
        The message before the options in it are spelled for Python or the command line. Use it to
        wrap one error in another, and `str(error)` to show it.

    Examples
    --------
    >>> try:
    ...     fitter.preset("gravel")
    ... except fitter.FitterError as error:
    ...     print(error.code)
    unknown-name
    """

    def __init__(self, text: str = "", code: str | None = None) -> None:
        super().__init__(text)
        self.text = text
        """The message, with its mentions of options not yet spelled. Wrap this, not `str`."""
        self.code = code
        """A stable name for the cause, where a caller has to tell it from others."""

    def __str__(self) -> str:
        return spelled(self.text)


class DataError(FitterError, ValueError):
    """Measurements, coefficients or options that cannot be used. It is also a `ValueError`.

    Examples
    --------
    >>> try:
    ...     fitter.Tyre("constant", {"D": float("nan")})
    ... except fitter.DataError as error:
    ...     print(error)
    D must be a finite number, not nan.
    """


class StoreError(FitterError):
    """The store cannot be opened, upgraded or written, or a part of it is damaged.

    Examples
    --------
    >>> try:
    ...     fitter.Project("sample_data/rig_sweeps.csv").find()
    ... except fitter.StoreError:
    ...     print("That is no store.")
    That is no store.
    """


class NotFoundError(FitterError, LookupError):
    """No stored set or measurement has this id or name. It is also a `LookupError`.

    Examples
    --------
    >>> try:
    ...     fitter.Project("tyres.db").get("summer")
    ... except fitter.NotFoundError:
    ...     print("Fit it first.")
    Fit it first.
    """


class SimulationError(FitterError):
    """A simulated run that diverges or never ends.

    Examples
    --------
    >>> try:
    ...     fitter.simulate("ice", grade="-20 %")
    ... except fitter.SimulationError:
    ...     print("It never stops.")
    It never stops.
    """


def unknown(kind: str, given: object, known: Iterable[str]) -> DataError:
    """Return the error for a name that is not among `known`."""
    return DataError(f"Unknown {kind} {given!r}. Choose from: {', '.join(known)}.", UNKNOWN)


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional library into advice."""
    try:
        yield
    except ImportError as error:
        raise FitterError(
            f"{purpose} needs an optional library ({error.name or error}). "
            f'In your clone of the project, run: pip install ".[{extra}]"'
        ) from error
