"""Rows that were given twice. Counted twice, they would narrow every interval by 30 %."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fitter.arrays import Indices, Mask
from fitter.findings import Finding
from fitter.measurement import Measurement

_SLIPS_AND_CAMBER = ("kappa", "alpha", "gamma")  # Zero where a file has none.
_CONDITIONS = ("Fz", "p", "Vx", "temperature")  # Compared where every file has them.
_OUTPUTS = ("Fx", "mu", "Fy", "mu_y", "Mz", "Mx", "My")
_SHORTEST_RUN = 8  # Rows. Two tests can share a few by chance, such as those at zero slip.
_MOST_TIES = 0.2  # Of a file's own rows. With more, its values are too coarse to tell it by.
_EXACT = (
    0.9  # Where this share of the repeated inputs gives the very same outputs, noise is absent.
)
_CHANCE = 1e-3  # Of taking any rows of a file for a copy, when they only happen to agree.
_GLANCE = 4000  # Rows. A larger file is searched in full only if this many show a repeat.
_ODD = np.uint64(0x9E3779B97F4A7C15)
_FACTORS = {
    name: np.uint64(int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) | 1)
    for name in (*_SLIPS_AND_CAMBER, *_CONDITIONS, *_OUTPUTS)
}

_Hashes = NDArray[np.uint64]


def without_repeats(parts: Sequence[Measurement]) -> list[Measurement]:
    """Return the measurements with each row once, however it was saved, sorted or cut.

    Of two that share rows, the one with more outputs, or else more rows, keeps them.
    """
    parts = [once_each(part) for part in parts]
    if len(parts) < 2:
        return list(parts)
    order = sorted(range(len(parts)), key=lambda i: (-len(_outputs(parts[i])), -len(parts[i])))
    kept, notes = dict(enumerate(parts)), []
    for place, rows in zip(order, _repeated([parts[i] for i in order]), strict=True):
        if not rows.any():
            continue
        name, count = parts[place].name, np.count_nonzero(rows)
        which = "All rows" if rows.all() else f"{count:,} rows"
        notes.append(
            Finding("repeated", "note", f"{which} of {name} were given twice, and count once.")
        )
        if rows.all():
            del kept[place]
        else:
            kept[place] = parts[place].keep(~rows, "a repeat of another file's row")
    kept[order[0]] = kept[order[0]].noting(*notes)
    return list(kept.values())


def once_each(part: Measurement) -> Measurement:
    """Return a measurement without the rows that it lists twice itself."""
    if not (_outputs(part) and _has_ties(part)) or not (rows := _copies(part)).any():
        return part
    text = f"{np.count_nonzero(rows):,} rows of {part.name} were given twice, and count once."
    return part.keep(~rows, "a repeat of an earlier row").noting(Finding("repeated", "note", text))


def _has_ties(part: Measurement) -> bool:
    """Look at rows that are picked by their value, so that a row and its copy come together."""
    names = [*_SLIPS_AND_CAMBER, *_CONDITIONS, *_outputs(part)]
    if len(part) <= 2 * _GLANCE:
        return _ties(_hashes(part, names)) > 0
    bits = part[_outputs(part)[0]][:-1].astype(np.float32).view(np.uint32)
    bits *= np.uint32(_ODD >> np.uint64(32))
    picked = np.flatnonzero(bits < 2**32 * _GLANCE // len(part))
    rows, following = _hashes(part, names, picked), _hashes(part, names, picked + 1)
    # Among so many rows, single ones agree by chance. Two in a row hardly do.
    return _ties(rows) > _MOST_TIES * len(rows) or _ties(_mixed(rows) ^ following) > 0


def _ties(hashes: _Hashes) -> int:
    ordered = np.sort(hashes)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _copies(part: Measurement) -> Mask:
    """Mark the rows that repeat earlier ones more closely than noise would let them."""
    import pandas as pd

    inputs = [*_SLIPS_AND_CAMBER, *_CONDITIONS]
    rows = _hashes(part, [*inputs, *_outputs(part)])
    point, row = pd.factorize(_hashes(part, inputs))[0], pd.factorize(rows)[0]
    visits, alike = np.bincount(point), np.bincount(row)[row] - 1
    if np.count_nonzero(again := visits > 1) < _SHORTEST_RUN:
        return np.zeros(len(part), dtype=bool)
    # How often two rows at the same inputs have the same outputs too.
    pairs = (visits * (visits - 1))[again]
    agreement = float(np.mean(np.bincount(point, alike)[again] / pairs))
    if agreement >= _EXACT:
        return np.asarray(pd.Index(row).duplicated())
    # Among noisy sweeps, a copy is a stretch that matches an earlier one row for row.
    by_chance = np.log(_CHANCE / pairs.sum()) / np.log(max(agreement, _CHANCE))
    length, stretches = 1, rows
    while length < (wanted := max(_SHORTEST_RUN, int(by_chance) + 1)):
        more = min(length, wanted - length)
        stretches, length = _mixed(stretches[:-more]) ^ stretches[more:], length + more
    starts = np.flatnonzero(pd.Index(stretches).duplicated())
    edges = np.zeros(len(part) + length, dtype=np.intp)
    edges[starts] += 1
    edges[starts + length] -= 1
    return np.cumsum(edges[: len(part)]) > 0


def _outputs(part: Measurement) -> list[str]:
    return [name for name in _OUTPUTS if name in part]


def _repeated(parts: Sequence[Measurement]) -> list[Mask]:
    """For each part, mark the rows whose every output an earlier part has at the same inputs."""
    import pandas as pd

    conditions = [name for name in _CONDITIONS if all(name in part for part in parts)]
    seen = [np.ones(len(part), dtype=bool) for part in parts]
    tied = [np.ones(len(part), dtype=bool) for part in parts]
    for output in _OUTPUTS:
        places = [i for i, part in enumerate(parts) if output in part]
        if not places:
            continue
        names = [*_SLIPS_AND_CAMBER, *conditions, output]
        # Codes are given in order of first appearance, so a low one was met before.
        codes, _ = pd.factorize(np.concatenate([_hashes(parts[i], names) for i in places]))
        met = np.maximum.accumulate(np.append(-1, codes))
        start = 0
        for i in places:
            own = slice(start, start + len(parts[i]))
            seen[i] &= codes[own] <= met[start]
            tied[i] &= pd.Index(codes[own]).duplicated() if seen[i].any() else False
            start = own.stop
        if not any(rows.any() for rows in seen):
            break
    return [
        _beyond_chance(part, rows, ties, parts[:place])
        for place, (part, rows, ties) in enumerate(zip(parts, seen, tied, strict=True))
    ]


def _beyond_chance(
    part: Measurement, seen: Mask, tied: Mask, earlier: Sequence[Measurement]
) -> Mask:
    if not seen.any() or np.mean(tied) > _MOST_TIES:
        return seen & (seen.all() and any(other.digest == part.digest for other in earlier))
    if seen.all():
        return seen
    runs = np.cumsum(~seen)
    return seen & (np.bincount(runs, seen)[runs] >= _SHORTEST_RUN)


def _hashes(
    part: Measurement, names: Sequence[str], rows: Indices | slice = slice(None)
) -> _Hashes:
    """Hash each row in single precision, which a change of unit or of format leaves alone."""
    hashes = np.zeros(len(part) if isinstance(rows, slice) else len(rows), dtype=np.uint64)
    for name in part.channels.keys() & names:  # One that it lacks adds nothing, as zeros would.
        bits = (part[name][rows].astype(np.float32) + np.float32(0)).view(np.uint32)
        hashes += bits * _FACTORS[name]
    return hashes


def _mixed(hashes: _Hashes) -> _Hashes:
    hashes = hashes * _ODD
    return hashes ^ (hashes >> np.uint64(32))
