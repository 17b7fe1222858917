"""A contained program, whatever the platform."""

import os
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

if sys.platform == "win32":
    from .windows import Argv, Tree, containment, shell_command
else:
    from .posix import Argv, Tree, containment, shell_command

__all__ = ["Argv", "Output", "Tree", "containment", "run_briefly", "shell_command"]


class Output(NamedTuple):
    code: int | None  # None if it ran out of time
    text: str


def run_briefly(argv: list[str], env: Mapping[str, str], limit: float) -> Output:
    """Runs a quick question to its end, with an empty stdin and away from any workspace."""
    tree = Tree(argv, Path(os.path.abspath(os.sep)), env, limit + 1, merge_output=True)
    tree.stdin.close()
    chunks: list[bytes] = []

    def read() -> None:
        while len(chunks) < 1000 and (chunk := tree.stdout.read(65536)):
            chunks.append(chunk)

    reader = threading.Thread(target=read, daemon=True)
    timer = threading.Timer(limit, tree.terminate)
    timer.daemon = True
    reader.start()
    timer.start()
    try:
        tree.wait_for_start()
        code = tree.wait_for_exit()
        late = tree.stopped
    finally:
        timer.cancel()
    tree.wait_until_empty()
    if code is None and not late:
        raise RuntimeError(f"the keeper of `{' '.join(argv)}` was killed")
    reader.join(1)
    return Output(None if late else code, b"".join(chunks).decode(errors="replace"))
