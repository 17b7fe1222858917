"""The checks of `preflight`: that there is an agy which can do what is asked."""

from typing import NamedTuple

from ..agy import installation, settings, sign_in
from ..machine.status import Status
from ..machine.terms import Posture
from ..machine.warnings import Warn
from ..problem import Problem, invalid
from ..request.values import Request
from ..store.homes import writable_home
from ..text import our_command

AUTO_APPROVAL = "auto-approves every tool call, and --sandbox does not contain that."


class Cleared(NamedTuple):
    agy: installation.InstalledAgy
    sends_settings: bool
    warnings: dict[str, str]


def clear(request: Request, saved: settings.Saved) -> Cleared:
    """Raises a `Problem` if the run cannot start."""
    posture = request.terms.posture
    agy = installation.locate(posture.agy_binary, writable_home() / "agy-answers.json")
    sends_settings = _sends_settings(posture, saved, agy)
    return Cleared(agy, sends_settings, warnings_about(saved))


def warnings_about(saved: settings.Saved) -> dict[str, str]:
    """What the user should know of agy's own settings before it starts."""
    warnings = []
    if sign_in.route(saved) == "account" and not sign_in.terms_acknowledged():
        warnings.append(Warn.ACCOUNT_TERMS.saying(terms_warning()))
    if saved.always_proceeds:
        warnings.append(Warn.ALWAYS_PROCEED.saying(f"agy's saved always-proceed setting {AUTO_APPROVAL}"))
    if saved.unreadable:
        warnings.append(Warn.SETTINGS_UNREADABLE.saying(f"{saved.unreadable}."))
    return dict(warnings)


def terms_warning() -> str:
    command = our_command("doctor", "--acknowledge-terms")
    return f"{sign_in.TERMS_NOTICE} Tell the user. They alone may end this notice, by running: {command}"


def _sends_settings(posture: Posture, saved: settings.Saved, agy: installation.InstalledAgy) -> bool:
    if posture.allow and saved.unreadable:
        reason = f"--allow must be sent along with the saved permission rules, but {saved.unreadable}."
        raise invalid(reason, "Ask the user to repair that file.")
    if saved.go_with(posture) and agy.takes_settings():
        return True
    if posture.allow:
        reason = f"--allow needs agy's --settings flag, which agy {agy.version} lacks."
        raise Problem(Status.AGY_VERSION_UNSUPPORTED, reason, installation.UPDATE_ADVICE)
    return False
