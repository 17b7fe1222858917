"""The installed skill: a folder that carries all that it needs but Python."""

import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path

NAME = "call-agy"
LAUNCHERS = ("scripts/call_agy.py", "scripts/call_agy.sh", "scripts/call_agy.ps1")
LOCKS = ("requirements.lock", "scripts/mcp.lock")
# Names the interpreter that the libraries were installed for, and marks the folder as ours.
MARK = ".agy-fsm-python"
# SKILL.md before its paths were filled in, so that an installed skill can install another.
TEMPLATE = ".agy-fsm-template"

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the files inside the package. A clone and an installed skill have them beside it.
FROM_WHEEL = (_PACKAGE / "skill").is_dir()
SOURCE = _PACKAGE / "skill" if FROM_WHEEL else _PACKAGE.parent


def is_replaceable(target: Path) -> bool:
    """Whether there is nothing at `target`, an empty folder, or a skill that we installed."""
    if not os.path.lexists(target):
        return True
    return not target.is_symlink() and target.is_dir() and ((target / MARK).is_file() or not os.listdir(target))


def install(target: Path) -> None:
    """Builds the skill beside `target`, and then moves it there."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".agy-fsm-", dir=target.parent, ignore_cleanup_errors=True) as scratch:
        fresh = Path(scratch, "new")
        _assemble(fresh, target)
        if target.exists():
            _keep_users_files(target, fresh)
            target.rename(Path(scratch, "old"))
        fresh.rename(target)


def launcher(target: Path) -> list[str]:
    """The words with which each shell command of the skill at `target` begins."""
    return ["sh", (target / "scripts/call_agy.sh").as_posix()]


def with_literal_paths(template: str, target: Path) -> str:
    """SKILL.md for the skill at `target`. A host's allow rule never matches a command that holds a variable."""
    # PowerShell takes curly quotes for straight ones.
    script = re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", str(target / "scripts/call_agy.ps1"))
    literals = {
        "`$SKILL` is this file's folder. ": "",
        'sh "$SKILL/scripts/call_agy.sh"': shlex.join(launcher(target)),
        '"$SKILL/scripts/call_agy.ps1"': f"'{script}'",
    }
    return re.sub("|".join(map(re.escape, literals)), lambda found: literals[found[0]], template)


def _assemble(folder: Path, target: Path) -> None:
    shutil.copytree(_PACKAGE, folder / _PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__", "skill"))
    shutil.copytree(SOURCE / "docs", folder / "docs")
    for name in (*LAUNCHERS, *LOCKS):
        _copy(SOURCE / name, folder / name)
    for name in LAUNCHERS:
        (folder / name).chmod(0o755)

    template = SOURCE / TEMPLATE if (SOURCE / TEMPLATE).is_file() else SOURCE / "SKILL.md"
    _copy(template, folder / TEMPLATE)
    (folder / "SKILL.md").write_bytes(with_literal_paths(template.read_text("utf-8"), target).encode())

    for distribution in _libraries():
        for file in distribution.files or ():
            if _is_needed(file):
                _copy(Path(file.locate()), folder / "lib" / file)
    # Not our own environment's, which may be a clone's or a temporary one.
    base = Path(sys.base_prefix, "python.exe") if sys.platform == "win32" else Path(sys.executable).resolve()
    (folder / MARK).write_bytes(os.fsencode(f"{base}\n{sys.implementation.cache_tag}\n"))


def _libraries() -> Iterator[metadata.Distribution]:
    pending, seen = (SOURCE / "requirements.lock").read_text().splitlines(), set()
    while pending:
        name = re.split(r"[^\w.-]", pending.pop())[0].lower().replace("_", "-")
        if name and name not in seen:
            seen.add(name)
            with suppress(metadata.PackageNotFoundError):  # It is for another platform.
                distribution = metadata.distribution(name)
                yield distribution
                pending += [needed for needed in distribution.requires or () if "extra" not in needed.partition(";")[2]]


def _is_needed(file: metadata.PackagePath) -> bool:
    """A library may ship its tests; or a skill of its own, which a host would find here and offer to its model."""
    return {"..", "tests", "benchmarks", "SKILL.md"}.isdisjoint(file.parts) and file.suffix != ".pyc"


def _keep_users_files(old: Path, new: Path) -> None:
    """An update replaces our files, and leaves whatever else someone has put there."""
    for file in old.rglob("*"):
        name = file.relative_to(old)
        if name.parts[0] not in ("lib", ".venv", _PACKAGE.name) and file.is_file() and not (new / name).exists():
            _copy(file, new / name)


def _copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)
