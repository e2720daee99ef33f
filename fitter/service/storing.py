"""Storing the small fits of several jobs in one transaction.

A commit rewrites a page of every index and waits for the disk, which costs a fifth of a small fit.
So a worker hands such a fit to the server, and goes on to its next job.
"""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import groupby, islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from fitter.errors import StoreError
from fitter.store import sets
from fitter.store.database import Database

MOST_ROWS = 20_000
"""Of the data of a fit that is handed over. A queue of them may have to wait in memory."""
_GATHER = 0.06  # s. How long a fit waits for others, while more are queued.


class NewSets(NamedTuple):
    rows: list[sets.SetRows]
    tags: list[str]


class Unstored(NamedTuple):
    """A fit job that is done but for storing."""

    sets: NewSets
    result: dict[str, Any]
    """A set's summary, or those of several `sets`. Their ids are still None."""

    def result_with(self, ids: Sequence[int]) -> dict[str, Any]:
        summaries = self.result.get("sets", [self.result])
        done = [summary | {"id": set_id} for summary, set_id in zip(summaries, ids, strict=True)]
        return {"sets": done} if "sets" in self.result else done[0]


class _Order(NamedTuple):
    new: NewSets
    can_wait: bool
    ids: Future[list[int]]


class Writer:
    """Its thread is a daemon, so that a store that stays locked cannot keep the server alive."""

    def __init__(self, store: Path) -> None:
        self._store = Database(store)
        self._orders: SimpleQueue[_Order | None] = SimpleQueue()
        threading.Thread(target=self._work, name="fitter-writer", daemon=True).start()

    def add(self, new: NewSets, *, can_wait: bool) -> Future[list[int]]:
        """Store the sets, all or none, and give their ids."""
        order = _Order(new, can_wait, Future())
        order.ids.set_running_or_notify_cancel()  # From here on, it cannot be taken back.
        self._orders.put(order)
        return order.ids

    def close(self) -> None:
        self._orders.put(None)

    def _work(self) -> None:
        while order := self._orders.get():
            group, until = [order], time.monotonic() + _GATHER
            with suppress(Empty):
                while order := self._orders.get(order.can_wait, max(until - time.monotonic(), 0)):
                    group.append(order)
            self._commit(group)
            if order is None:
                return

    def _commit(self, group: Sequence[_Order]) -> None:
        try:
            with self._store.writing() as connection:
                ids = []
                for tags, alike in groupby((order.new for order in group), lambda new: new.tags):
                    ids += sets.add(connection, [x for new in alike for x in new.rows], labels=tags)
        except Exception as error:
            for order in group:
                if len(group) == 1 or isinstance(error, StoreError):
                    order.ids.set_exception(error)
                else:  # One job's fault must not fail the others.
                    self._commit([order])
        else:
            remaining = iter(ids)
            for order in group:
                order.ids.set_result(list(islice(remaining, len(order.new.rows))))
