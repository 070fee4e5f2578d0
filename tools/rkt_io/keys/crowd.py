# SPDX-License-Identifier: GPL-2.0
"""Bounds how many connections are served, without letting those that are there keep others out."""

import asyncio
import contextlib
from collections.abc import Hashable, Iterator


class Crowd:
    """When it is full, a newcomer ends the oldest task of the group that has the most."""

    def __init__(self, room: int) -> None:
        self._room, self._count = room, 0
        # Dictionaries keep their order, so the first task of each is its oldest.
        self._groups: dict[Hashable, dict[asyncio.Task[None], None]] = {}

    @contextlib.contextmanager
    def member(self, group: Hashable) -> Iterator[None]:
        """For the current task, which may be cancelled while it is inside."""
        task = asyncio.current_task()
        assert task
        if self._count >= self._room:
            largest = max(self._groups, key=lambda name: len(self._groups[name]))
            oldest = next(iter(self._groups[largest]))
            self._remove(largest, oldest)
            oldest.cancel()
        self._groups.setdefault(group, {})[task] = None
        self._count += 1
        try:
            yield
        finally:
            self._remove(group, task)

    def _remove(self, group: Hashable, task: asyncio.Task[None]) -> None:
        if task in (members := self._groups.get(group, {})):
            del members[task]
            self._count -= 1
            if not members:
                del self._groups[group]
