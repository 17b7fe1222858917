"""Watching the `--verify` command."""

import threading

from ..agy.diagnostics import redact, uncoloured
from ..machine.events import Verified
from ..process.tree import Tree
from .attempt import CHUNK, EOF_PATIENCE

TAIL_BYTES, TAIL_LINES = 8192, 60


def watch(tree: Tree) -> Verified:
    tail = bytearray()

    def read() -> None:
        while chunk := tree.stdout.read(CHUNK):
            tail[:] = (tail + chunk)[-TAIL_BYTES:]

    tree.stdin.close()
    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    tree.wait_for_start()
    if (code := tree.wait_for_exit()) is None and not tree.stopped:
        tree.wait_until_empty()
        raise ChildProcessError("the keeper of the --verify command was killed")
    stopped = tree.stopped
    tree.wait_until_empty()
    reader.join(EOF_PATIENCE)
    lines = uncoloured(tail.decode(errors="replace")).splitlines()
    return Verified(None if stopped else code, redact("\n".join(lines[-TAIL_LINES:])))
