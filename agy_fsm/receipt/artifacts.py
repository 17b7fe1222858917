"""The files that a receipt vouches for: what each is called, where it is now, and whether it is unchanged."""

import hashlib
import os
import re
import stat
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path, PureWindowsPath

from ..frozen import Frozen
from ..machine.facts import Artifact, Report
from ..store.folders import RunFolder
from .audit import Audit
from .format import sha256 as sha256_as_written

# What the file of each role is called in an export. Every prompt after the first is a repair's.
PROMPT, PATCH, STRUCTURED, HANDOFF = "prompt.md", "changes.patch", "structured.json", "handoff.md"
NAMES = {"prompt": PROMPT, "patch": PATCH, "structured-output": STRUCTURED, "handoff": HANDOFF}


class Condition(StrEnum):
    MATCHES = "matches"
    NOT_RECORDED = "digest not recorded"
    ELSEWHERE = "not here"  # and it need not be
    DIFFERS = "differs"
    REENCODED = "has gained CRLF line ends or a BOM"
    MISSING = "is missing"
    UNREADABLE = "is no readable file"
    UNLISTED = "is not in the statement"

    @property
    def is_fault(self) -> bool:
        return self not in (Condition.MATCHES, Condition.NOT_RECORDED, Condition.ELSEWHERE)


class CheckedFile(Frozen):
    name: str
    role: str
    path: str
    sha256: str  # as recorded
    condition: Condition


def named_files(audit: Audit) -> dict[str, Artifact]:
    """The run's files, by their names in an export. One whose digest the receipt lacks has an empty one."""
    report = audit.trail.published.report if audit.trail.published else Report()
    named, counts = {}, Counter[str]()
    for artifact in dict.fromkeys([*(audit.history.artifacts if audit.history else ()), *report.artifacts]):
        role = artifact.role if artifact.role in (*NAMES, "attachment") else "file"
        counts[role] += 1
        named[_name(role, counts[role])] = artifact
    if audit.header and audit.history:
        # Format 1 recorded no prompt, and a run that was abandoned never came to record those of its repairs.
        first = 1 if audit.header.format == 1 else 2
        for name in (_name("prompt", number) for number in range(first, audit.history.run.repairs + 2)):
            named.setdefault(name, Artifact("prompt", f"runs/{audit.header.run_id}/{name}", ""))
    return named | {name: artifact for name, artifact in files_in(report) if name not in named}


def files_in(report: Report) -> Iterator[tuple[str, Artifact]]:
    """The files that a report names by their paths, without their digests."""
    paths = {
        "patch": report.patch_path,
        "structured-output": report.structured_output_path,
        "handoff": report.output_path,
    }
    return ((NAMES[role], Artifact(role, path, "")) for role, path in paths.items() if path)


def place_in_store(artifact: Artifact, run_id: str) -> Path | None:
    """Its path from the root of the store, which may have moved. None for a file that `--output` put elsewhere."""
    path = "/".join(PureWindowsPath(artifact.path).parts)  # which splits at either kind of slash
    name, run = r"\w[\w.-]*", re.escape(run_id)
    found = re.search(rf"(?:^|/)(runs/{run}(?:/{name})+|conversations/{name}/{run}-{name})\Z", path)
    return Path(found[1]) if found else None


def location(artifact: Artifact, folder: RunFolder) -> Path:
    """Where the file of a stored run is."""
    place = place_in_store(artifact, folder.run_id)
    return folder.home / place if place else Path(artifact.path)


def condition_of(path: Path, sha256: str, required: bool = True) -> Condition:
    """How the file compares with its recorded digest, which may be empty."""
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode):  # A link may lead anywhere, and a FIFO would block.
            return Condition.UNREADABLE
        if not sha256:
            return Condition.NOT_RECORDED
        if digest_of(path) == sha256:
            return Condition.MATCHES
        return Condition.REENCODED if _digest_without_reencoding(path) == sha256 else Condition.DIFFERS
    except (FileNotFoundError, NotADirectoryError):
        return Condition.MISSING if required and sha256 else Condition.ELSEWHERE
    except (OSError, ValueError):
        return Condition.UNREADABLE


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest_without_reencoding(path: Path) -> str:
    with path.open("rb") as file:
        return sha256_as_written(file)


def _name(role: str, number: int) -> str:
    if role in NAMES and number == 1:
        return NAMES[role]
    return f"repair-{number - 1}.md" if role == "prompt" else f"{role}-{number}.txt"
