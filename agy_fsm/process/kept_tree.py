"""Containment on Linux and macOS: the supervisor's side of the keeper."""

import marshal
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path
from typing import Self

from . import keeper
from .pipes import Pipe

assert sys.platform != "win32"

Argv = list[str]
_PACKAGE_PARENT = str(Path(__file__).parents[2])
# Imported, since a script would be compiled anew each time.
_KEEPER = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import keeper; keeper.main()"
_SNAPSHOT_KEEPER = "import sys; sys.path += {!r}; from agy_fsm.process.descendants import main; main()"
_KEEPER_PATIENCE = keeper.GRACE + keeper.PATIENCE + 1


def containment() -> str:
    wanted = not os.environ.get("AGY_FSM_NO_SUBREAPER")
    return "subreaper" if wanted and keeper.has_subreapers() else "snapshots"


def shell_command(command: str) -> list[str]:
    return ["/bin/sh", "-c", command]


class Tree:
    """A program and everything that it starts. Making one starts its keeper, which takes a moment.

    Call `start` and the three waits in order, from one thread. Any thread may call `terminate`, `kill` and `close`.
    """

    def __init__(self, merge_output: bool = False, lock: int = keeper.NO_LOCK) -> None:
        self.stopped = False  # We asked for its end.
        self._has_guardian = containment() == "subreaper"
        self._marker = os.urandom(16).hex()
        self._heard: dict[str, list[int]] = {}
        self._listening, self._cutting, self._closing = threading.RLock(), threading.Lock(), threading.Lock()
        with ExitStack() as ours, ExitStack() as theirs:
            lifeline, self._lifeline = _pipe(reader=theirs, writer=ours)
            self._reports, reports = _pipe(reader=ours, writer=theirs)
            alarm, self._alarm = _pipe(reader=ours, writer=ours)
            inherited = lifeline.fileno(), reports.fileno(), lock
            self._keeper = subprocess.Popen(
                [*self._keeper_command(), *map(str, inherited)],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merge_output else subprocess.PIPE,
                cwd=os.sep,
                env={**os.environ, keeper.MARKER: self._marker},
                pass_fds=set(inherited) - {keeper.NO_LOCK},
                start_new_session=True,
            )
            assert self._keeper.stdin
            assert self._keeper.stdout
            self.stdin = ours.enter_context(Pipe(self._keeper.stdin, alarm.fileno()))
            self.stdout = ours.enter_context(Pipe(self._keeper.stdout, alarm.fileno()))
            self.stderr = ours.enter_context(Pipe(self._keeper.stderr, alarm.fileno())) if self._keeper.stderr else None
            self._descriptors = ours.pop_all()

    def start(self, argv: list[str], cwd: Path, env: Mapping[str, str], limit: float) -> Self:
        """Runs the program for `limit` seconds at most. If this raises, the tree is closed."""
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            cwd.stat()  # The keeper could not say which path is missing.
            marked = {os.fsencode(name): os.fsencode(env[name]) for name in env}
            marked[keeper.MARKER.encode()] = self._marker.encode()
            orders = marshal.dumps((limit, [*map(os.fsencode, argv)], os.fsencode(cwd), marked))
            with self._cutting, suppress(BrokenPipeError), open(self._lifeline.fileno(), "wb", closefd=False) as pipe:
                pipe.write(len(orders).to_bytes(keeper.LENGTH_BYTES) + orders)
            on_failure.pop_all()
        return self

    @property
    def expired(self) -> bool:
        """Whether the keeper ended the program at its own deadline. It is known once `wait_for_exit` returns."""
        return "expired" in self._heard

    @property
    def cut_short(self) -> bool:
        """Whether the program was ended, rather than exiting by itself. It is known once `wait_for_exit` returns."""
        return "ending" in self._heard or "exited" not in self._heard

    def wait_for_start(self) -> None:
        """Raises OSError if the program cannot be executed."""
        self._listen_for("started")
        if failure := self._heard.get("failed"):
            raise OSError(failure[0], os.strerror(failure[0]))

    def wait_for_exit(self) -> int | None:
        """The program's exit code, or None if the keeper died first."""
        report = self._listen_for("exited")
        return report[0] if report else None

    def wait_until_empty(self) -> tuple[int, int]:
        """How many processes were ended, and how many survive."""
        with self._listening:
            if self._listen_for("empty") is None:  # Nobody is left to report, so we look for ourselves.
                from .descendants import Marked

                family = Marked(self._marker, *self._heard.get("started", ()))
                self._heard["empty"] = list(keeper.sweep(family, grace=0))
            ended, survivors = self._heard["empty"]
        return ended, survivors

    def terminate(self) -> None:
        self.stopped = True
        self._cut_lifeline()

    def kill(self) -> None:
        """Ends the tree without the keeper's help, for when it is stuck."""
        if self._has_guardian:
            self._keeper.send_signal(signal.SIGCONT)
            self._keeper.send_signal(keeper.TAKE_OVER)
        else:
            self._keeper.kill()

    def close(self) -> None:
        """Ends the tree if it still runs, collects the keeper and closes every pipe. Unread output is dropped."""
        with self._closing:
            if self._alarm.closed:
                return
            if not self._heard.keys() & {"exited", "empty"}:
                self.stopped = True
            for means in (self._cut_lifeline, self.kill, self._keeper.kill):
                means()
                with suppress(subprocess.TimeoutExpired):
                    self._keeper.wait(_KEEPER_PATIENCE)
                    break
            self.wait_until_empty()
            self._alarm.write(b"!")
            self._descriptors.close()

    def _keeper_command(self) -> list[str]:
        if self._has_guardian:
            return [sys.executable, "-ISB", "-c", _KEEPER]
        search_path = [_PACKAGE_PARENT, *filter(os.path.isabs, sys.path)]
        return [sys.executable, "-IS", "-c", _SNAPSHOT_KEEPER.format(search_path)]

    def _cut_lifeline(self) -> None:
        with self._cutting:
            if not self._lifeline.closed:
                with self._lifeline, suppress(BrokenPipeError):
                    self._lifeline.write(b"!")  # Closing is not enough if the program that embeds us has forked.

    def _listen_for(self, word: str) -> list[int] | None:
        """The numbers of that report, or None if the reports ended without it."""
        with self._listening:
            while not self._heard.keys() & {word, "empty"} and (line := self._reports.readline()):
                name, *numbers = line.decode().split()
                self._heard[name] = [int(number) for number in numbers]
            return self._heard.get(word)


def _pipe(reader: ExitStack, writer: ExitStack) -> tuple[FileIO, FileIO]:
    """Both ends of a new pipe, each closed by its stack."""
    reading, writing = os.pipe()
    return reader.enter_context(FileIO(reading, "r")), writer.enter_context(FileIO(writing, "w"))
