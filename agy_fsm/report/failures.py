"""What agy said about a failed turn; and the reason and remedy of each cause that a new turn would meet."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from ..agy import remedies, wording
from ..machine.facts import Sign
from ..text import shortened

if TYPE_CHECKING:
    from ..machine.events import Verified
    from ..receipt.history import History

LONGEST_QUOTE = 300


class Failure(NamedTuple):
    reason: str
    next: str


# The first sign that the turn has shown explains it. Its reason is completed by what agy said.
_REFUSED_ACCESS = {
    Sign.KEY_MISSING: Failure("agy is set to use an API key, but GEMINI_API_KEY is not set", remedies.SET_KEY),
    Sign.KEY_REJECTED: Failure("Google refused the key in GEMINI_API_KEY", remedies.SET_KEY),
    Sign.ACCOUNT_REFUSED: Failure("Google refused agy's account", remedies.SEE_ACCOUNT),
}
_LASTING = {
    Sign.CERTIFICATE: Failure(
        "agy does not trust the server's certificate",
        "Ask the user whether a proxy inspects TLS here; if so, its certificate must be in the system's trust store.",
    ),
    Sign.REGION: Failure("Google does not serve this location", "Tell the user the reason; another try cannot help."),
    Sign.FORBIDDEN: Failure(
        "Google refused the request as not permitted",
        "Ask the user to check that their key, project or account may use this model; another try cannot help.",
    ),
    Sign.REJECTED: Failure(
        "agy rejected the request", "Correct what agy rejected; its whole message is at output_path."
    ),
}
_CHOOSE_A_MODEL = "Leave out --model and --effort, or take a model that `agy models` lists."
_USAGE_ERROR = 2
NO_SUCH_COMMAND = (126, 127, 9009)  # the exit codes of sh, and of cmd


def of_access(history: History) -> Failure:
    """Why agy may not use its model. The remedy depends on how it signs in."""
    from ..agy import settings, sign_in

    signs = history.run.evidence.signs
    if sign := next((sign for sign in _REFUSED_ACCESS if sign in signs), None):
        reason, remedy = _REFUSED_ACCESS[sign]
        return Failure(quoting(reason, "" if sign is Sign.KEY_MISSING else last_word(history, sign)), remedy)
    if Sign.SIGNED_OUT not in signs:
        return Failure("agy is not signed in, and asked for a sign-in.", remedies.SIGN_IN)
    said, route = last_word(history, Sign.SIGNED_OUT), sign_in.route(settings.load())
    if route == "api-key":
        return Failure(quoting(_REFUSED_ACCESS[Sign.KEY_REJECTED].reason, said), remedies.SET_KEY)
    if route == "google-cloud":
        return Failure(quoting("Google refused agy's Google Cloud credentials", said), remedies.RENEW_CLOUD)
    if re.search(wording.API_ERROR, "\n".join(said_by_agy(history))):  # This form has been seen only with a key.
        return Failure(quoting("Google refused agy's credentials", said), remedies.KEY_OR_SIGN_IN)
    return Failure(quoting("agy is not signed in", said), remedies.SIGN_IN)


def lasting(history: History) -> Failure | None:
    """The cause of a failed turn, if one is known that trying again would not remove."""
    evidence = history.run.evidence
    sign = next((sign for sign in _LASTING if sign in evidence.signs), None)
    if sign is None and evidence.exit_code == _USAGE_ERROR and not evidence.worked and not crash(history):
        sign = Sign.REJECTED
    if sign is None:
        return None
    (reason, remedy), said = _LASTING[sign], last_word(history, sign)
    return Failure(quoting(reason, said), _CHOOSE_A_MODEL if wording.BAD_MODEL in said else remedy)


def crash(history: History) -> Failure | None:
    from ..agy import crashes

    description = crashes.describe(history.run.evidence.exit_code, said_by_agy(history))
    return Failure(f"agy {description}.", crashes.advice(description)) if description else None


def cut_short(history: History) -> bool:
    """Whether a failed turn's response is not its whole answer, by its stream or by agy's own account."""
    evidence = history.run.evidence
    if evidence.status == "SUCCESS" and not evidence.exit_code and Sign.UNFINISHED not in evidence.signs:
        return False
    return Sign.CUT_SHORT in evidence.signs or any(re.search(wording.CUT_SHORT, line) for line in said_by_agy(history))


def could_not_run(check: Verified | None) -> bool:
    return check is not None and check.code in NO_SUCH_COMMAND


def said_by_agy(history: History) -> list[str]:
    """The lines of the result's error, and then those of the latest turn's stderr."""
    error = history.result.error.split("\n") if history.result and history.result.error else []
    return error + history.diagnostics[history.first_diagnostic :]


def last_word(history: History, sign: Sign | None = None) -> str:
    """The line that best explains the end: one that shows the sign, or else agy's error, or else its last line."""
    from ..agy.diagnostics import as_sentence, sign_of

    lines = said_by_agy(history)
    showing = [line for line in lines if sign and sign_of(line) is sign and not line.startswith(wording.ERROR_RECORD)]
    reported = lines[:1] if history.result and history.result.error else []
    errors = [line for line in lines if line.startswith(("Error:", *wording.FATAL_PREFIXES))]
    telling = [line for line in lines if sign_of(line) not in (None, Sign.WAITING)]
    # agy's usage text follows its complaint about an argument.
    fallback = lines[:1] if sign is Sign.REJECTED else lines[-1:]
    return shortened(as_sentence([*showing, *reported, *errors, *telling, *fallback, ""][0]), LONGEST_QUOTE)


def quoting(reason: str, said: str) -> str:
    return f"{reason}: {said.rstrip('.')}." if said else f"{reason}."
