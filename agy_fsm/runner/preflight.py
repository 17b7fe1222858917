"""The checks of `preflight`: that there is an agy which can do what is asked, and that it will run nothing unasked."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..agy import installation, settings, sign_in, startup
from ..machine.status import Status
from ..machine.terms import Posture
from ..machine.warnings import Warn
from ..masking import reread_environment
from ..problem import Problem, invalid
from ..request.values import Request
from ..store.homes import writable_home
from ..text import listed, our_command

AUTO_APPROVAL = "auto-approves every tool call, and --sandbox does not contain that."
MOST_FILES_NAMED = 10


class Cleared(NamedTuple):
    agy: Path
    version: str
    sends_settings: bool
    warnings: dict[str, str]


def clear(request: Request, saved: settings.Saved) -> Cleared:
    """Raises a `Problem` if the run cannot start."""
    posture = request.terms.posture
    reread_environment()
    agy = installation.locate(posture.agy_binary, writable_home() / "agy-answers.json")
    sends_settings = _sends_settings(posture, saved, agy)
    # A view shows agy the original's ignored files in its copy, so both are searched.
    check_trust(map(Path, filter(None, (posture.workspace, request.copy, *posture.add_dirs))), posture, saved)
    return Cleared(agy.path, agy.version, sends_settings, warnings_about(saved))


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


def check_trust(directories: Iterable[Path], posture: Posture, saved: settings.Saved) -> None:
    """Refuses start-up files that the user has not trusted. The directories are the posture's, or an isolated copy."""
    if posture.trust_workspace or posture.skip_permissions:
        return
    # A copy is trusted as its original is.
    places = {place: place if str(place) in posture.add_dirs else Path(posture.workspace) for place in directories}
    found = [str(file) for place, original in places.items() for file in _untrusted_files(place, original, saved)]
    if found := list(dict.fromkeys(found)):
        reason = f"At start-up agy would execute, unasked, what is in {listed(found, MOST_FILES_NAMED)}."
        advice = "Ask the user whether they trust what it runs; if so, add --trust-workspace."
        raise Problem(Status.WORKSPACE_UNTRUSTED, reason, advice)


def _untrusted_files(place: Path, original: Path, saved: settings.Saved) -> Iterator[Path]:
    """The user may trust the directory that agy is given, or the one above it that holds the files."""
    if not saved.trusts(original):
        for holder, known_as in zip(startup.searched_directories(place), (original, *original.parents), strict=False):
            yield from [] if saved.trusts(known_as) else startup.files_in(holder)


def _sends_settings(posture: Posture, saved: settings.Saved, agy: installation.Installation) -> bool:
    if posture.allow and saved.unreadable:
        reason = f"--allow must be sent along with the saved permission rules, but {saved.unreadable}."
        raise invalid(reason, "Ask the user to repair that file.")
    if saved.go_with(posture) and agy.takes_settings():
        return True
    if posture.allow:
        reason = f"--allow needs agy's --settings flag, which agy {agy.version} lacks."
        raise Problem(Status.AGY_VERSION_UNSUPPORTED, reason, installation.UPDATE_ADVICE)
    return False
