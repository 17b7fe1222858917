"""One launch of agy: feeding it, reading it and watching its tree, each on a thread of its own."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ..agy.stream import Stream
from ..machine.events import Diagnosed, Event, Exited, Failed, Reaped, Started
from ..machine.facts import Sign
from ..machine.status import Status
from ..process.pipes import CHUNK, EOF_PATIENCE, Pipe
from ..process.tree import Tree, containment
from .inbox import Inbox

BACKLOG = 16  # chunks for each pipe; beyond that, agy waits for us
OUTPUT_LAG = 0.1  # seconds for the last output to arrive ahead of the exit that followed it


class Attempt:
    def __init__(self, tree: Tree, stream: Stream, inbox: Inbox, copy_raw: Callable[[bytes], None]) -> None:
        self._tree, self._stream, self._inbox, self._copy_raw = tree, stream, inbox, copy_raw
        self._room = threading.Semaphore(BACKLOG), threading.Semaphore(BACKLOG)
        self.over = False

    def start(self, message: bytes) -> None:
        self._inbox.in_background(partial(self._watch, message), Reaped())

    def _watch(self, message: bytes) -> Event:
        tree, inbox = self._tree, self._inbox
        assert tree.stderr
        tree.wait_for_start()
        inbox.post(Started(containment()))
        inbox.in_background(partial(self._feed, message))
        readers = [
            inbox.in_background(partial(self._read, tree.stdout, self._parse_stdout, self._room[0])),
            inbox.in_background(partial(self._read, tree.stderr, self._stream.stderr, self._room[1])),
        ]
        if (code := tree.wait_for_exit()) is None:
            inbox.post(Failed(Status.ERROR, "agy's keeper process was killed, so agy was stopped."))
        else:
            readers[0].join(OUTPUT_LAG)
            if tree.expired:
                inbox.post(Diagnosed(signs=(Sign.EXPIRED,)))
            inbox.post(Exited(code))
        ended, survivors = tree.wait_until_empty()
        for room in self._room:  # What is left in a pipe must not be lost because the main thread is busy.
            room.release(4 * BACKLOG)
        deadline = time.monotonic() + EOF_PATIENCE
        for reader in readers:
            reader.join(max(0, deadline - time.monotonic()))
        inbox.put(self._close)
        return Reaped(ended, survivors)

    def _feed(self, message: bytes) -> None:
        with suppress(OSError), self._tree.stdin as pipe:  # If agy has gone, its exit tells why.
            while message:
                message = message[pipe.write(message) :]

    def _read(self, pipe: Pipe, parse: Callable[[bytes], list[Event]], room: threading.Semaphore) -> None:
        def open_parcel(chunk: bytes) -> list[Event]:
            room.release()
            return [] if self.over else parse(chunk)

        while room.acquire() and (chunk := pipe.read(CHUNK)):
            self._inbox.put(partial(open_parcel, chunk))

    def _parse_stdout(self, chunk: bytes) -> list[Event]:
        self._copy_raw(chunk)
        return self._stream.stdout(chunk)

    def _close(self) -> list[Event]:
        self.over = True
        return self._stream.close()
