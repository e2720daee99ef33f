"""What a team does with a store: tracing files back to it, joining another, exporting many."""

from __future__ import annotations

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fitter.cards import Card, Shown
from fitter.errors import DataError, FitterError, NotFoundError
from fitter.export import FORMATS
from fitter.export.options import ExportOptions
from fitter.findings import Finding, command, option
from fitter.options import takes
from fitter.project.library import Library, Reference
from fitter.results.fit import Fit
from fitter.results.provenance import created_of
from fitter.store import importing, lineage, merging, names, query, sets
from fitter.store.database import Database, EmptyStoreError
from fitter.store.options import Filter
from fitter.text import Table

if TYPE_CHECKING:
    from fitter.api.exporting import Export

_DEVICES = re.compile(r"(?i)con|prn|aux|nul|(com|lpt)\d")  # No file on Windows can be called so.


@dataclass(frozen=True, kw_only=True)
class Trace(Shown):
    """The stored set that an exported file came from, as `Project.trace` finds it.

    Attributes
    ----------
    id : int
        The set's id in this store.
    name : str
        What it is called now.
    identity : str
        What tells it from every other set, in any store.
    created : str
        When it was first stored, in UTC and ISO 8601.
    model : str
        The name of its model.
    edited : bool
        Whether the file's numbers or words, comments aside, have changed since it was written.
    options : dict
        The options that it was made with.
    measurements : tuple of dict
        As `Project.measurements` describes them, each with the `options` that it was read with.
    data_of : int
        The set whose measurements those are: this one, or its nearest ancestor that has some.
    parents : tuple of int
        The ids of its parent, of that one's parent, and so on.
    tags : tuple of str
        Its tags.

    Examples
    --------
    >>> project = fitter.Project("tyres.db")
    >>> fit = project.fit("sample_data/rig_sweeps.csv", name="summer")
    >>> export = project.export(fit, path="front.tir", radius="316 mm")
    >>> trace = project.trace("front.tir")
    >>> trace.name, trace.edited, trace.measurements[0]["name"]
    ('summer', False, 'rig_sweeps')
    """

    id: int
    name: str
    identity: str
    created: str
    model: str
    edited: bool
    options: Mapping[str, Any]
    measurements: tuple[dict[str, Any], ...]
    data_of: int
    parents: tuple[int, ...]
    tags: tuple[str, ...]

    def summary(self) -> dict[str, Any]:
        """Return the attributes by name, as `--json` prints them.

        Returns
        -------
        dict

        Examples
        --------
        >>> trace.summary()["id"]
        1
        """
        return dict(vars(self))

    def card(self) -> Card:
        from fitter.export.stamps import options_text

        stored = f"{datetime.fromisoformat(self.created).astimezone():%Y-%m-%d %H:%M}"
        said = [
            "The file has been edited." if self.edited else "The file is as it was exported.",
            f"The set was stored {stored}.",
            *[f"Tags: {', '.join(self.tags)}."] * bool(self.tags),
            *[f"Derived from set {', from '.join(map(str, self.parents))}."] * bool(self.parents),
            *[f"Options: {options_text(self.options)}."] * bool(self.options),
            *["No data is linked to it in this store."] * (not self.measurements),
        ]
        rows = [
            [x["id"], x["name"], f"{x['row_count']:,}", x["digest"][:12], x["file"] or "",
             options_text(x["options"])]
            for x in self.measurements
        ]  # fmt: skip
        whose = "Data" if self.data_of == self.id else f"Data of set {self.data_of}"
        table = Table([whose, "Name", "Rows", "Digest", "File", "Read with"], rows, "rlr")
        return Card(f"Set {self.id}, {self.name} ({self.model})", " ".join(said), [table])


class Exported(NamedTuple):
    """What became of one set in `Project.export_all`.

    Attributes
    ----------
    id : int or None
        The set's id, or None if it is not stored.
    name : str
        Its name.
    path : pathlib.Path
        The file that it was to be written to.
    export : Export or None
        What was written, or None if the format cannot take the set.
    refusal : str or None
        Why the format cannot take it.

    Examples
    --------
    >>> (outcome,) = fitter.Project("tyres.db").export_all(["dry"], "json", "sent")
    >>> outcome.path.name, outcome.refusal
    ('dry.json', None)
    """

    id: int | None
    name: str
    path: Path
    export: Export | None
    refusal: str | None = None

    def summary(self) -> dict[str, Any]:
        """Return the outcome as `--json` prints it.

        Returns
        -------
        dict
            Its `id`, `name` and `refusal`. If it was written, also its `path` and `Export.summary`.

        Examples
        --------
        >>> outcome.summary()["format"]
        'json'
        """
        head = {"id": self.id, "name": self.name, "refusal": self.refusal}
        return head | ({"path": str(self.path)} | self.export.summary() if self.export else {})


class SharedLibrary(Library):
    """A library whose sets leave it as files and come back, or come from other stores."""

    def trace(self, path: str | os.PathLike[str]) -> Trace:
        """Find the stored set that an exported file came from, and whether it was edited.

        Renaming the file or the set changes nothing. Comments, spacing, line ends and the way in
        which a number is written are no edit.

        Parameters
        ----------
        path : str or path
            An export of a stored set, in any format but "table".

        Returns
        -------
        Trace

        Raises
        ------
        DataError
            If the file does not say which set it came from.
        NotFoundError
            If that set is not in this store.

        Examples
        --------
        >>> export = project.export("summer", path="front.tir", radius="316 mm")
        >>> project.trace("front.tir").name
        'summer'
        """
        from fitter.api.exchange import stamp_in

        if (stamp := stamp_in(path)) is None:
            raise DataError(
                f"{path} does not say which set it came from. It is no export of a stored set, "
                "has lost its comments, is a plain table, or was written by an older release.",
                "no-stamp",
            )
        with suppress(EmptyStoreError), self._store.reading() as connection:
            if (set_id := lineage.with_identity(connection, stamp.identity)) is not None:
                (fit,) = sets.get(connection, [set_id])
                owner, data = lineage.inherited_data(connection, set_id)
                rows = {
                    x["id"]: x for x in query.measurement_overviews(connection, Filter(), [*data])
                }
                return Trace(
                    id=set_id,
                    name=fit.name,
                    identity=stamp.identity,
                    created=created_of(stamp.identity),
                    model=fit.model,
                    edited=stamp.edited,
                    options=fit.options,
                    measurements=tuple(rows[i] | {"options": x.options} for i, x in data.items()),
                    data_of=owner,
                    parents=tuple(lineage.ancestors(connection, set_id)),
                    tags=tuple(sets.tags_of(connection, set_id)),
                )
        raise NotFoundError(
            f"{path} is an export of the set {stamp.identity}, which is not in this store. The "
            f"file has {'' if stamp.edited else 'not '}been edited. The set was deleted, or is "
            f"in a store that {command('merge')} can add.",
            "not-in-store",
        )

    def merge(self, other: str | os.PathLike[str], *, label: str | None = None) -> merging.Merge:
        """Add what another store has and this one lacks, all or nothing.

        Sets come with their data, tags, validations and parents.

        Parameters
        ----------
        other : str or path
            The other store. It is only read.
        label : str, optional
            A set whose name is taken here becomes NAME@LABEL. Default: the other file's name, or
            its folder's if the file is fitter.db.

        Returns
        -------
        Merge
            What was added.

        Examples
        --------
        >>> theirs = fitter.Project("anna.db").add(fitter.preset("wet"), "summer")
        >>> project.merge("anna.db").renamed
        {'summer': 'summer@anna'}
        """
        source = Database(other)
        usual = source.path.parent.name if source.path.stem == "fitter" else source.path.stem
        label = (usual.strip() or "merged") if label is None else names.checked(label, "label")
        return merging.merge(self._store, source, label)

    def _add_imported(
        self,
        files: Iterable[tuple[str | os.PathLike[str], Fit]],
        name: str | None,
        tags: Iterable[str],
    ) -> list[Fit]:
        """Store the set that was read from each file, all or none. See `importing.add`."""
        from fitter.api.exchange import stamp_in

        labels, incoming = names.tag_list(tags), []
        for path, read in files:
            fit, source = replace(read, name=name or read.name), read.provenance
            stamp = None if source else stamp_in(path)
            if stamp:
                fit = replace(fit, findings=(*fit.findings, _exported(*stamp)))
            identity = source.identity if source else stamp and stamp.identity
            incoming.append(importing.Incoming(fit, sets.SetRows.of(fit), identity, bool(name)))
        with self._store.writing() as connection:
            found = importing.add(connection, incoming, labels)
            stored = sets.get(connection, [each.id for each in found])
            stored = lineage.with_provenance(connection, stored)
            newest = [sets.resolve(connection, fit.name) for fit in stored]
        log = logging.getLogger("fitter")
        for file, each, fit, named in zip(incoming, found, stored, newest, strict=True):
            self._note_hidden(file.fit.name, fit.name)
            if not each.is_new:
                newer = f" That name now means set {named}." * (named != fit.id)
                log.warning("Note: Stored already, as set %d, %r.%s", fit.id, fit.name, newer)
            elif each.parent:
                log.warning("Note: Set %d is linked to set %d, its parent.", fit.id, each.parent)
        return [
            replace(fit, measurements=file.fit.measurements)
            for file, fit in zip(incoming, stored, strict=True)
        ]

    @takes(ExportOptions)
    def export(
        self,
        reference: Reference,
        format: str | None = None,
        path: str | os.PathLike[str] | None = None,
        *,
        force: bool = False,
        **options: Any,
    ) -> Export:
        """Export a set as `fitter.export_set` does, with all that the store knows of it.

        Parameters
        ----------
        reference : int, str or Fit
            A set, as `get` takes it.
        format : str, optional
            A key of `fitter.export.FORMATS`. Default: by the ending of `path`.
        path : str or path, optional
            The file to write. Without it, nothing is written.
        force : bool, default False
            Replace a file that exists.

        Returns
        -------
        Export

        Examples
        --------
        >>> project.export("summer", "python").file_name
        'summer.py'
        """
        from fitter.api.exchange import find_format
        from fitter.api.exporting import export_set
        from fitter.results.validation import Validation

        format = find_format(format, path)
        with_data = bool(options.get("with_data")) or FORMATS[format].uses_conditions
        fit = self.get(reference, data=with_data)
        record = self.validation(fit.id)
        validation = Validation.from_dict(record) if record else None
        return export_set(fit, format, path, force=force, validation=validation, **options)

    @takes(ExportOptions)
    def export_all(
        self,
        references: Sequence[Reference],
        format: str,
        folder: str | os.PathLike[str],
        *,
        force: bool = False,
        **options: Any,
    ) -> list[Exported]:
        """Export many sets, each to a file of its own.

        Parameters
        ----------
        references : list of int, str or Fit
            Sets, as `get` takes them, such as `project.ids(tags="approved")`.
        format : str
            A key of `fitter.export.FORMATS`.
        folder : str or path
            Where to write them. It is made if need be.
        force : bool, default False
            Replace files that exist. Without it, none is written if any exists.

        Returns
        -------
        list of Exported
            What became of each set. One that the format cannot take raises nothing.

        Examples
        --------
        >>> [each.path.name for each in project.export_all(["summer", "wet"], "json", "sent")]
        ['summer.json', 'wet.json']
        """
        from fitter.api.exchange import find_format
        from fitter.api.exporting import checked_options

        format = find_format(format)
        checked_options(format, options)
        heads: dict[Reference, tuple[int | None, str]] = {}
        for reference in references:
            fit = self.get(reference)
            heads[reference if fit.id is None else fit.id] = fit.id, fit.name
        paths = [Path(folder, name) for name in _file_names([*heads.values()], format)]
        if Path(folder).exists() and not Path(folder).is_dir():
            raise FitterError(f"{folder} is a file. Several sets need a folder.")
        if Path(folder).suffix in {path.suffix for path in paths}:
            raise FitterError(f"{folder} is named like one file. Several sets need a folder.")
        if not force and (existing := [path for path in paths if path.exists()]):
            more = f" and {len(existing) - 1:,} more exist" if existing[1:] else " exists"
            raise FitterError(
                f"{existing[0]}{more}, so nothing was written. Choose another folder, or replace "
                f"with {option('force')}."
            )
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FitterError(f"Cannot make the folder {folder}: {error.strerror}.") from error
        found = []
        for (reference, (set_id, name)), path in zip(heads.items(), paths, strict=True):
            logging.getLogger("fitter").info("Exporting %s", path.name)
            try:
                export = self.export(reference, format, path, force=force, **options)
                found.append(Exported(set_id, name, path, export))
            except DataError as error:
                found.append(Exported(set_id, name, path, None, str(error)))
        return found


def _exported(identity: str, edited: bool) -> Finding:
    text = f"Its file is an export of the set {identity}"
    if not edited:
        return Finding("exported", "note", f"{text}.")
    caveat = "Any verdict or accuracy in it is that of the set before the edit."
    return Finding("edited", "warning", f"{text}, and has been edited. {caveat}")


def _file_names(heads: Sequence[tuple[int | None, str]], format: str) -> list[str]:
    """Return names that differ in more than letter case. Sets that would share one add their id."""
    from fitter.export.job import identifier

    pattern = FORMATS[format].file_name
    pattern = pattern if "{}" in pattern else f"{{}}_{pattern}"
    stems = [identifier(name) for _, name in heads]
    stems = [f"tyre_{stem}" if _DEVICES.fullmatch(stem) else stem for stem in stems]
    while max((counts := Counter(map(str.lower, stems))).values(), default=0) > 1:
        stems = [
            f"{stem}_{set_id or place}" if counts[stem.lower()] > 1 else stem
            for place, (stem, (set_id, _)) in enumerate(zip(stems, heads, strict=True), 1)
        ]
    return [pattern.format(stem) for stem in stems]
