"""The secrets of one run or job. One process may serve many at once, so they belong to the context of a call."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from urllib.parse import unquote

from .pieces import Pieces, shortest_pieces
from .settings import values_in_environment
from .values import is_secret_value, spellings


class Secrets:
    """It only grows: a value stays a secret when its file is changed or removed."""

    def __init__(self, places: Iterable[str] = ()) -> None:
        """A value that is a part of one of the `places` is no secret, since we could then name no file."""
        self._places = "\0".join(places)
        self.values: frozenset[str] = frozenset()  # in each of their spellings
        self.pieces = Pieces()
        self.files: frozenset[bytes] = frozenset()  # the content of secret files
        self.key = os.urandom(16)  # for digests that tell contents apart, and from which none can be guessed
        # For secret files that are new or have changed, in the folders that it is given too.
        self.look_again: Callable[..., None] = lambda *folders, **files: None
        self._learning = threading.Lock()
        self.learn(values_in_environment())

    def learn(self, values: Iterable[str] = (), files: Iterable[bytes] = ()) -> None:
        forms = {form for value in values for form in (value, unquote(value))}  # A URL's password is used decoded.
        secret = [value for value in forms if is_secret_value(value) and value not in self._places]
        spelled = {spelling for value in secret for spelling in spellings(value)}
        pieces = {piece for value in secret for piece in shortest_pieces(value) if piece not in self._places}
        self._add(spelled, pieces, filter(None, files))

    def learn_from(self, other: "Secrets") -> None:
        self._add(other.values, other.pieces.shortest, other.files)

    def _add(self, values: Iterable[str], pieces: Iterable[str], files: Iterable[bytes]) -> None:
        with self._learning:
            self.values, self.files = self.values.union(values), self.files.union(files)
            if new := set(pieces) - self.pieces.shortest:
                self.pieces = Pieces(self.pieces.shortest | new)


_CURRENT: ContextVar[Secrets | None] = ContextVar("secrets", default=None)


def known() -> Secrets:
    """Those of the call under way. A thread that the call starts must be given its context."""
    return _CURRENT.get() or _of_no_job()


@contextmanager
def knowing(places: Iterable[str] = ()) -> Iterator[Secrets]:
    """A new set, which begins with the environment's secrets. An enclosing one gains what it learns."""
    outer, secrets = _CURRENT.get(), Secrets(places)
    token = _CURRENT.set(secrets)
    try:
        yield secrets
    finally:
        _CURRENT.reset(token)
        if outer:
            outer.learn_from(secrets)


@cache
def _of_no_job() -> Secrets:
    return Secrets()
