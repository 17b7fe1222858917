"""Finding agy, and asking it the questions that cost nothing."""

import os
import re
import sys
from pathlib import Path

from ..frozen import Frozen
from ..machine.status import Status
from ..masking import mask
from ..problem import Problem
from ..process.tree import Output, run_briefly
from . import crashes
from .probe_cache import ProbeCache

OLDEST_VERSION = (1, 1, 15)
PROBE_LIMIT = 15.0
RUN_ID_VARIABLE = "AGY_FSM_RUN_ID"
INSTALL_ADVICE = "Ask the user to install the Antigravity CLI, or to give its path for --agy-binary."
UPDATE_ADVICE = "Ask the user to run `agy update`."

# The Antigravity editor installs a launcher that is also called agy. It has the editor's version, such as 1.107.0.
_EDITOR_FOLDER = r"[/\\](\.antigravity[/\\]antigravity[/\\]bin|Antigravity\.app)[/\\]"
_EDITOR_MINOR_VERSION = 90
_VERSION = r"(\d{1,6})\.(\d{1,6})\.(\d{1,6})"


class InstalledAgy(Frozen):
    path: Path
    version: str
    cache: ProbeCache

    def takes_settings(self) -> bool:
        if self.cache.recall(self.path, "takes_settings"):
            return True
        if takes := _lists_flag(self.path, "settings"):
            self.cache.remember(self.path, "takes_settings", "yes")
        return takes


def environment(run_id: str) -> dict[str, str]:
    # Only the spelling `true` stops the updater, which would outlive the run.
    return {**os.environ, "AGY_CLI_DISABLE_AUTO_UPDATE": "true", RUN_ID_VARIABLE: run_id}


def locate(named: str, cache_file: Path | None = None) -> InstalledAgy:
    """The first agy that is the CLI and not the editor's launcher. `cache_file` keeps its answers."""
    cache, candidates = ProbeCache(cache_file), _candidates(named)
    for path in filter(_is_outside_the_editor, candidates):
        if version := cache.recall(path, "version"):
            return InstalledAgy(path, version, cache)
        if version := _version(path):
            cache.remember(path, "version", version)
            return InstalledAgy(path, version, cache)
    raise _only_the_editor(candidates[0])


def find(named: str) -> Path:
    """The agy that `locate` would try first. Nothing is run."""
    candidates = _candidates(named)
    if path := next(filter(_is_outside_the_editor, candidates), None):
        return path
    raise _only_the_editor(candidates[0])


def ask(agy: Path, *arguments: str) -> Output:
    try:
        return run_briefly([str(agy), *arguments], environment("probe"), PROBE_LIMIT)
    except OSError as error:
        raise Problem(Status.AGY_NOT_FOUND, f"{agy} cannot be run: {error.strerror}.", INSTALL_ADVICE) from error


def _candidates(named: str) -> list[Path]:
    """The executables to try, of which there is at least one. One named by its path is never replaced by another."""
    named = os.path.expanduser(named or os.environ.get("CALL_AGY_BINARY", ""))
    if os.path.dirname(named):
        paths = [Path(os.path.abspath(named))]
    else:
        # Relative entries of PATH would let a workspace supply its own agy.
        folders = [Path(folder) for folder in os.get_exec_path() if os.path.isabs(folder)]
        paths = [folder / (named or "agy") for folder in (*folders, _install_folder())]
    if sys.platform == "win32":
        paths = [spelling for path in paths for spelling in (path.parent / f"{path.name}.exe", path)]
    if found := [path for path in dict.fromkeys(paths) if os.path.isfile(path) and os.access(path, os.X_OK)]:
        return found
    reason = f"{named} is not an executable file." if named else f"agy is not on PATH or in {_install_folder()}."
    raise Problem(Status.AGY_NOT_FOUND, reason, INSTALL_ADVICE)


def _version(agy: Path) -> str:
    """Empty for the editor's launcher. Refuses an agy that is too old, or that does not work."""
    code, text = ask(agy, "--version")
    if code is None:
        raise _unsupported(f"`{agy} --version` did not answer within {PROBE_LIMIT:.0f}s.", INSTALL_ADVICE)
    if code and (crash := crashes.describe(code, mask(text).splitlines())):
        raise _unsupported(f"agy cannot start: `{agy} --version` {crash}.", crashes.advice(crash))
    # A banner may come first, so a line that is only a version outranks one that mentions a version.
    found = re.search(rf"(?m)^v?{_VERSION}\S*\s*$", text) or re.search(_VERSION, text)
    if code or not found:
        said = mask(text.strip())[:200] or "nothing"
        raise _unsupported(f"`{agy} --version` exited {code} and said: {said}", INSTALL_ADVICE)
    version, numbers = ".".join(found.groups()), tuple(map(int, found.groups()))
    if numbers[0] and numbers[1] >= _EDITOR_MINOR_VERSION and not _lists_flag(agy, "(output-format|print-timeout)"):
        return ""
    if numbers < OLDEST_VERSION:
        oldest = ".".join(map(str, OLDEST_VERSION))
        raise _unsupported(
            f"agy {version} is older than {oldest}, the first that takes stream-json input.", UPDATE_ADVICE
        )
    return version


def _lists_flag(agy: Path, flag: str) -> bool:
    return re.search(rf"(?<![\w-])--?{flag}\b", ask(agy, "--help").text) is not None


def _is_outside_the_editor(path: Path) -> bool:
    return not re.search(_EDITOR_FOLDER, os.path.realpath(path))


def _only_the_editor(launcher: Path) -> Problem:
    reason = f"{launcher} is the launcher of the Antigravity editor, and not the Antigravity CLI."
    return Problem(Status.AGY_NOT_FOUND, reason, INSTALL_ADVICE)


def _unsupported(reason: str, advice: str) -> Problem:
    return Problem(Status.AGY_VERSION_UNSUPPORTED, reason, advice)


def _install_folder() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local", "agy", "bin")
    return Path.home() / ".local" / "bin"
