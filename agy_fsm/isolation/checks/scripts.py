"""The shell text that a command runs in its turn: a package's script, a Makefile's recipes, or a shell script."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from . import node, shell
from .places import resolved, text_of

DEEPEST = 4  # scripts that call scripts
MOST_COMMANDS = 2_000
SHELLS = {"sh", "bash", "dash", "zsh", "ksh"}


class Script(NamedTuple):
    text: str
    folder: Path


def run_by(tool: Sequence[str], folder: Path, own_program: Path | None) -> list[Script]:
    """`own_program` is the file that the command starts, if that is one of the project's."""
    if tool[0] in node.MANAGERS:
        folder = resolved(node.package_folder(tool, folder))
        return [Script(text, folder) for text in node.scripts(tool, folder)]
    if tool[0] in ("make", "gmake"):
        folder = resolved(node.package_folder(tool, folder))
        names = [tool[tool.index("-f") + 1]] if "-f" in tool[:-1] else ["GNUmakefile", "makefile", "Makefile"]
        makefile = next(filter(None, (text_of(folder / name) for name in names)), "")
        return [Script(line, folder) for line in shell.recipes(makefile, tool[1:], str(folder))]
    if tool[0] in SHELLS and (words := operands(tool)):
        return [Script(words[0] if is_inline(tool) else text_of(folder / words[0]), folder)]
    if own_program and re.match(r"#!.*\b(ba|da|z|k)?sh\b", text := text_of(own_program)):
        return [Script(text, folder)]
    return []


def is_inline(tool: Sequence[str]) -> bool:
    """Whether a shell is given its commands with `-c`, and not in a file."""
    return tool[0] in SHELLS and any(re.fullmatch(r"-\w*c", word) for word in tool)


def operands(tool: Sequence[str]) -> list[str]:
    return [word for word in tool[1:] if not word.startswith("-")]
