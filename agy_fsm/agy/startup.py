"""The files of a workspace that agy executes from at start-up, without asking."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

FOLDERS = (".agents", ".agent", "_agents", "_agent")
EXECUTED = ("hooks.json", "mcp_config.json")
# It may name plugins anywhere, in a form that Google has not published, so the list itself needs trust.
PLUGIN_LIST = "plugins.json"


def searched_directories(directory: Path) -> list[Path]:
    """The directory and each above it, up to the root of its repository. Outside a repository, only itself."""
    upwards = [directory, *directory.parents]
    root = next((i for i, folder in enumerate(upwards) if os.path.lexists(folder / ".git")), 0)
    return upwards[: root + 1]


def files_in(directory: Path) -> list[Path]:
    """The start-up files of this one directory."""
    folders = (directory / name for name in FOLDERS)
    return [
        file for folder in folders if os.path.isdir(folder) for file in _candidates(folder) if os.path.lexists(file)
    ]


def startup_files(directory: Path) -> list[Path]:
    """All that agy would execute from, if it were given this directory."""
    return [file for folder in searched_directories(directory) for file in files_in(folder)]


def _candidates(folder: Path) -> Iterator[Path]:
    yield from (folder / name for name in (*EXECUTED, PLUGIN_LIST))
    with suppress(OSError):  # What we cannot list, agy cannot either.
        yield from (plugin / name for plugin in sorted((folder / "plugins").iterdir()) for name in EXECUTED)
