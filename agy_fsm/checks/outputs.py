"""What has been built or installed since a job began, in files that no patch shows."""

import json
import os
import re
import stat
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from .alterations import Alteration

_NODE_MARKS = {".package-lock.json", ".modules.yaml", ".yarn-state.yml", ".yarn-integrity", ".pnp.cjs"}


def written_since(folder: Path, moment: int) -> Iterator[Path]:
    """The files and links in it, apart from git's own."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                with suppress(OSError):
                    if entry.stat(follow_symlinks=False).st_mtime_ns >= moment:
                        yield Path(entry.path)
            elif entry.name != ".git":
                yield from written_since(Path(entry.path), moment)


def built_from(sources: Sequence[Path], written: Iterable[Path]) -> Iterator[Path]:
    """Those that a check may read in the sources' place: a file that is named after one, or a program."""
    stems = {source.name.partition(".")[0] for source in sources} - {""}
    for file in written:
        with suppress(OSError):
            mode = file.lstat().st_mode
            if stat.S_ISREG(mode) and (file.name.partition(".")[0] in stems or mode & stat.S_IXUSR):
                yield file


def asks_for_packages(edit: Alteration) -> bool:
    """Whether it is a manifest that gained a dependency or a version. Other ecosystems install as they build."""
    name = PurePosixPath(edit.path).name
    was, now = (content.data.decode("utf-8-sig", "replace") if content else "" for content in edit[1:])
    try:
        return bool(_wanted(name, now) - _wanted(name, was))
    except (ValueError, TypeError, AttributeError, RecursionError):
        return False


def shows_installation(manifest: str, written: Iterable[Path]) -> bool:
    if manifest.endswith("package.json"):
        return any(file.name in _NODE_MARKS or ("node_modules" in file.parts and _is_package(file)) for file in written)
    return any(file.parent.suffix == ".dist-info" for file in written)


def _is_package(file: Path) -> bool:
    return file.name == "package.json" or file.is_symlink()


def _wanted(name: str, text: str) -> set[str]:
    if name == "package.json":
        return _dependencies(json.loads(text or "{}"))
    if name in ("pyproject.toml", "Pipfile"):
        return _dependencies(tomllib.loads(text))
    if re.fullmatch(r"(.*[-_.])?(requirements|constraints)([-_.].*)?\.(txt|in)", name):
        return {line.partition("#")[0].strip() for line in text.splitlines()} - {""}
    return set()


def _dependencies(value: Any, inside: bool = False, path: str = "") -> set[str]:
    if isinstance(value, list):
        return {each for item in value for each in _dependencies(item, inside, path)}
    if not isinstance(value, dict):
        return {f"{path} {value}"} if inside else set()
    listing = r"(?!peer).*[dD]ependenc(ies|y-groups)|overrides|resolutions"
    return {
        each
        for key, item in value.items()
        for each in _dependencies(
            item, inside or bool(re.fullmatch(listing, key)) or (not path and key.endswith("packages")), f"{path}/{key}"
        )
    }
