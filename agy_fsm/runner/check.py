"""Running a user's check to its end, and keeping the last of what it printed."""

import codecs
import os
import threading
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from ..agy.diagnostics import uncoloured
from ..masking import MaskedStream, mask
from ..process.pipes import CHUNK, EOF_PATIENCE
from ..process.tree import Tree, shell_command

TAIL_CHARACTERS, TAIL_LINES = 8192, 60


class Outcome(NamedTuple):
    code: int | None  # None if it was stopped, or ran out of time
    tail: str  # masked


def run_check(command: str, cwd: Path, timeout: float) -> Outcome:
    """Runs a shell command for `timeout` seconds at most. Nothing that it started is left, however this ends."""
    return follow(Tree(merge_output=True).start(shell_command(command), cwd, {**os.environ, "PWD": str(cwd)}, timeout))


def follow(tree: Tree) -> Outcome:
    """Waits for a check that has been started, and closes its tree."""
    tail = _Tail()

    def read() -> None:
        while chunk := tree.stdout.read(CHUNK):
            tail.add(chunk)

    reader = threading.Thread(target=read, daemon=True)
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
        self._text = (self._text + self._masker.feed(uncoloured(self._decoder.decode(chunk))))[-TAIL_CHARACTERS:]

    def text(self) -> str:
        text = self._text + self._masker.feed(self._decoder.decode(b"", final=True)) + self._masker.flush()
        # A colour code that two chunks had split is whole only now, and may have hidden a secret.
        return "\n".join(mask(uncoloured(text))[-TAIL_CHARACTERS:].splitlines()[-TAIL_LINES:])
