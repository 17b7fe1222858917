"""Running a user's check to its end, and keeping the last of what it printed."""

import codecs
import os
import threading
from contextlib import closing
from contextvars import copy_context
from pathlib import Path
from typing import NamedTuple

from ..agy.diagnostics import uncoloured
from ..masking import MaskedStream, mask
from ..masking.known import known
from ..process.pipes import CHUNK, EOF_PATIENCE
from ..process.tree import Tree, shell_command

TAIL_CHARACTERS, TAIL_LINES = 8192, 60


class Outcome(NamedTuple):
    code: int | None  # None if it was stopped, or ran out of time
    tail: str  # masked


class WorkspaceCheck:
    """The command of `apply --verify`. Any thread may stop it, even before it has begun."""

    def __init__(self) -> None:
        self.stopped_by = ""
        self._tree: Tree | None = None
        self._starting = threading.Lock()

    def stop(self, by: str) -> None:
        with self._starting:
            self.stopped_by = self.stopped_by or by
            if self._tree:
                self._tree.terminate()

    def run(self, command: str, seconds: float, cwd: Path) -> tuple[int | None, str, str]:
        """The exit code, or else what stopped it; and the end of its output. Nothing that it started is left."""
        try:
            with self._starting:
                if self.stopped_by:
                    return None, self.stopped_by, ""
                env = {**os.environ, "PWD": str(cwd)}
                self._tree = tree = Tree(merge_output=True).start(shell_command(command), cwd, env, seconds)
            code, tail = follow(tree)
        except KeyboardInterrupt:  # in a program that calls the API, and has no handler
            self.stop("Ctrl-C")
            code, tail = None, ""
        except OSError as error:
            return None, f"a fault: {error}", ""
        return code, "" if code is not None else self.stopped_by or f"its limit of {seconds:g}s", tail


def follow(tree: Tree) -> Outcome:
    """Waits for a check that has been started, and closes its tree."""
    tail = _Tail()

    def read() -> None:
        while chunk := tree.stdout.read(CHUNK):
            tail.add(chunk)

    reader = threading.Thread(target=copy_context().run, args=[read], daemon=True)
    with closing(tree):
        tree.stdin.close()
        tree.wait_for_start()
        reader.start()
        code = tree.wait_for_exit()
        was_meant = tree.stopped or tree.expired
        tree.wait_until_empty()
        reader.join(EOF_PATIENCE)
    reader.join()
    if tree.cut_short and not was_meant:
        raise ChildProcessError("the keeper of the --verify command was killed")
    return Outcome(None if tree.cut_short else code, tail.text())


class _Tail:
    """The end of an output. It is masked before it is cut, since half a secret is no longer recognised."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._masker = MaskedStream()
        self._text = ""

    def add(self, chunk: bytes) -> None:
        text = self._decoder.decode(chunk.replace(b"\0", b""))  # Or a secret in UTF-16 would pass, letter by letter.
        self._text = (self._text + self._masker.feed(uncoloured(text)))[-TAIL_CHARACTERS:]

    def text(self) -> str:
        known().look_again()
        text = self._text + self._masker.feed(self._decoder.decode(b"", final=True)) + self._masker.flush()
        # A colour code that two chunks had split is whole only now, and may have hidden a secret.
        return "\n".join(mask(uncoloured(text))[-TAIL_CHARACTERS:].splitlines()[-TAIL_LINES:])
