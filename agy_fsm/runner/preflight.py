"""The checks of `preflight`: that there is an agy which can do what is asked, and that it will run nothing unasked."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..agy import installation, settings
from ..machine.status import Status
from ..machine.terms import Posture
from ..machine.warnings import Warn
from ..problem import Problem, invalid
from ..request.values import Request

AUTO_APPROVAL = "auto-approves every tool call, and --sandbox does not contain that."


class Cleared(NamedTuple):
    agy: Path
    version: str
    sends_settings: bool
    warnings: dict[str, str]


def clear(request: Request, saved: settings.Saved) -> Cleared:
    """Raises a `Problem` if the run cannot start."""
    posture = request.terms.posture
    agy = installation.find(posture.agy_binary)
    version = installation.version(agy)
    warnings = []
    if saved.always_proceeds:
        warnings.append(Warn.ALWAYS_PROCEED.saying(f"agy's saved always-proceed setting {AUTO_APPROVAL}"))
    if saved.unreadable:
        warnings.append(Warn.SETTINGS_UNREADABLE.saying(f"{saved.unreadable}."))
    sends_settings = _sends_settings(posture, saved, agy, version)
    check_trust(map(Path, (posture.workspace, *posture.add_dirs)), posture, saved)
    if request.copy and not saved.trusts(Path(posture.workspace)):
        check_trust([Path(request.copy)], posture, saved)
    return Cleared(agy, version, sends_settings, dict(warnings))


def check_trust(directories: Iterable[Path], posture: Posture, saved: settings.Saved) -> None:
    if posture.trust_workspace or posture.skip_permissions:
        return
    for directory in directories:
        if (found := settings.startup_files(directory)) and not saved.trusts(directory):
            reason = f"agy would execute {' and '.join(map(str, found))} at start-up, unasked."
            advice = "Ask the user whether they trust what it runs; if so, add --trust-workspace."
            raise Problem(Status.WORKSPACE_UNTRUSTED, reason, advice)


def _sends_settings(posture: Posture, saved: settings.Saved, agy: Path, version: str) -> bool:
    if posture.allow and saved.unreadable:
        reason = f"--allow must be sent along with the saved permission rules, but {saved.unreadable}."
        raise invalid(reason, "Ask the user to repair that file.")
    if saved.go_with(posture) and installation.takes_settings(agy):
        return True
    if posture.allow:
        reason = f"--allow needs agy's --settings flag, which agy {version} lacks."
        raise Problem(Status.AGY_VERSION_UNSUPPORTED, reason, "Ask the user to run `agy update`.")
    return False
