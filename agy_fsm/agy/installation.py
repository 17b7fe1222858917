"""Finding agy, and asking it the questions that cost nothing."""

import os
import re
import sys
from pathlib import Path

from ..machine.status import Status
from ..process.tree import Output, run_briefly
from .diagnostics import redact
from .refusal import Refusal

OLDEST_VERSION = (1, 1, 15)
PROBE_LIMIT = 15.0
RUN_ID_VARIABLE = "AGY_FSM_RUN_ID"
INSTALL_ADVICE = "Ask the user to install the Antigravity CLI, or to give its path for --agy-binary."


def environment(run_id: str) -> dict[str, str]:
    # Only the spelling `true` stops the updater, which would outlive the run.
    return {**os.environ, "AGY_CLI_DISABLE_AUTO_UPDATE": "true", RUN_ID_VARIABLE: run_id}


def find(named: str) -> Path:
    """A binary that was asked for by name is never replaced by another."""
    named = os.path.expanduser(named or os.environ.get("CALL_AGY_BINARY", ""))
    if os.path.dirname(named):
        candidates = [Path(os.path.abspath(named))]
    else:
        # Relative entries of PATH would let a workspace supply its own agy.
        folders = [Path(folder) for folder in os.get_exec_path() if os.path.isabs(folder)]
        candidates = [folder / (named or "agy") for folder in (*folders, _install_folder())]
    for candidate in candidates:
        for path in (candidate.parent / f"{candidate.name}.exe", candidate)[sys.platform != "win32" :]:
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    reason = f"{named} is not an executable file." if named else f"agy is not on PATH or in {_install_folder()}."
    raise Refusal(Status.AGY_NOT_FOUND, reason, INSTALL_ADVICE)


def ask(agy: Path, *arguments: str) -> Output:
    try:
        return run_briefly([str(agy), *arguments], environment("probe"), PROBE_LIMIT)
    except OSError as error:
        raise Refusal(Status.AGY_NOT_FOUND, f"{agy} cannot be run: {error.strerror}.", INSTALL_ADVICE) from error


def version(agy: Path) -> str:
    code, text = ask(agy, "--version")
    number = r"(\d{1,6})\.(\d{1,6})\.(\d{1,6})"
    # A banner may come first, so a line that is only a version outranks one that mentions a version.
    found = re.search(rf"(?m)^v?{number}\S*\s*$", text) or re.search(number, text)
    oldest = ".".join(map(str, OLDEST_VERSION))
    if code is None:
        reason = f"`agy --version` did not answer within {PROBE_LIMIT:.0f}s."
    elif code or not found:
        reason = f"`agy --version` exited {code} and said: {redact(text.strip())[:200] or 'nothing'}"
    elif tuple(map(int, found.groups())) < OLDEST_VERSION:
        reason = f"agy {'.'.join(found.groups())} is older than {oldest}, the first that takes stream-json input."
    else:
        return ".".join(found.groups())
    raise Refusal(Status.AGY_VERSION_UNSUPPORTED, reason, "Ask the user to run `agy update`.")


def takes_settings(agy: Path) -> bool:
    return re.search(r"(?<![\w-])--?settings\b", ask(agy, "--help").text) is not None


def _install_folder() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local", "agy", "bin")
    return Path.home() / ".local" / "bin"
