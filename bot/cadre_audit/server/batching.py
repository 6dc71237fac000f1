"""Group commit: threads that arrive during one write share the next, and its wait for the disk."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from threading import Lock
from typing import Generic, TypeVar

T = TypeVar("T")


class Batcher(Generic[T]):
    def __init__(self, write: Callable[[list[T]], object]) -> None:
        self._write = write
        self._gathering, self._writing = Lock(), Lock()
        self._entries: list[T] = []
        self._written: Future[None] = Future()

    def add(self, entries: Iterable[T]) -> None:
        """Returns once the entries are written, or raises what their write raised."""
        with self._gathering:
            written, is_first = self._written, not self._entries
            self._entries += entries
        if is_first:
            self._write_gathered()
        written.result()

    def _write_gathered(self) -> None:
        with self._writing:
            with self._gathering:
                entries, self._entries = self._entries, []
                written, self._written = self._written, Future()
            try:
                self._write(entries)
                written.set_result(None)
            except Exception as error:
                written.set_exception(error)
