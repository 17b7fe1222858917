"""A contained program, whatever the platform."""

import os
import sys
import threading
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

if sys.platform == "win32":
    from .job_tree import Argv, Tree, containment, shell_command
else:
    from .kept_tree import Argv, Tree, containment, shell_command

__all__ = ["Argv", "Output", "Tree", "containment", "run_briefly", "shell_command"]


class Output(NamedTuple):
    code: int | None  # None if it ran out of time
    text: str


def run_briefly(argv: list[str], env: Mapping[str, str], limit: float) -> Output:
    """Runs a quick question to its end, with an empty stdin and away from any workspace."""
    chunks: list[bytes] = []

    def read() -> None:
        while len(chunks) < 1000 and (chunk := tree.stdout.read(65536)):
            chunks.append(chunk)

    reader = threading.Thread(target=read, daemon=True)
    with closing(Tree(merge_output=True).start(argv, Path(os.path.abspath(os.sep)), env, limit)) as tree:
        tree.stdin.close()
        tree.wait_for_start()
        reader.start()
        code = tree.wait_for_exit()
        tree.wait_until_empty()
        reader.join(1)
    reader.join()
    if code is None:
        raise RuntimeError(f"the keeper of `{' '.join(argv)}` was killed")
    return Output(None if tree.expired else code, b"".join(chunks).decode(errors="replace"))
