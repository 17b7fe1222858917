"""Why a turn failed: judged by the error's code and status wherever agy gives them, and else by its wording."""

import json
import re
from collections.abc import Iterable

from ..machine.facts import Sign
from . import wording
from .values import as_int, as_object, as_text

# For each HTTP code: its sign, and the signs that its message may narrow it to.
_BY_CODE: dict[int, tuple[Sign, set[Sign]]] = {
    400: (Sign.REJECTED, {Sign.KEY_REJECTED, Sign.KEY_MISSING, Sign.ACCOUNT_REFUSED, Sign.REGION}),
    401: (Sign.SIGNED_OUT, {Sign.KEY_REJECTED, Sign.KEY_MISSING, Sign.ACCOUNT_REFUSED}),
    402: (Sign.QUOTA, set()),
    403: (Sign.FORBIDDEN, {Sign.KEY_REJECTED, Sign.KEY_MISSING, Sign.ACCOUNT_REFUSED, Sign.REGION}),
    429: (Sign.QUOTA, set()),
}
_PASSING_CODES = (408, 409, 425, 499)
_STATUS_NAMES = "|".join(name for name, code in wording.GRPC_STATUSES.items() if code)


class Causes:
    """Gathers what one launch said about its failure. A code may come after the words, so only the end decides."""

    def __init__(self) -> None:
        self._worded: set[Sign] = set()
        self._recorded = 0  # the code of the AGY_ERROR line
        self._stated = 0  # the code in agy's last error message
        self._overheard = 0  # the code in any other line, which may be an MCP server's or a retried request's
        self._is_explained = False  # agy has said how the turn ended, so an overheard code is not the cause.

    def read(self, line: str, is_error: bool) -> bool:
        """`is_error` is whether agy gave this line as its error. Returns whether the line told something new."""
        before = (len(self._worded), self._recorded, self._stated)
        if sign := first_sign(wording.CAUSES, line.lower()):
            self._worded.add(sign)
        self._is_explained |= is_error
        if line.startswith(wording.ERROR_RECORD):
            self._recorded = _recorded_code(error_record(line)) or code_in(line) or self._recorded
        elif is_error:
            self._stated = code_in(line) or self._stated
        else:
            self._overheard = code_in(line) or self._overheard
        return before != (len(self._worded), self._recorded, self._stated)

    def note_other_ending(self) -> None:
        """agy reported an ending that has no cause to look for: success, say, or an interruption."""
        self._is_explained = True

    def signs(self) -> set[Sign]:
        code = self._recorded or self._stated
        if not (code or self._is_explained or self._worded):
            code = self._overheard
        if not code:
            return set(self._worded)
        if code >= 500 or code in _PASSING_CODES:
            return self._worded & {Sign.CERTIFICATE}  # gRPC reports a refused certificate as UNAVAILABLE.
        sign, narrower = _BY_CODE.get(code, (Sign.REJECTED, set()))
        return self._worded & narrower or {sign}


def first_sign(table: Iterable[tuple[Sign, str, str]], lowered: str) -> Sign | None:
    return next((sign for sign, keyword, pattern in table if keyword in lowered and re.search(pattern, lowered)), None)


def code_in(text: str) -> int:
    """The HTTP code that a message gives, as a number or as a gRPC status; or 0."""
    if number := re.search(wording.HTTP_CODE, text):
        return int(number[1])
    if name := re.search(rf"\b(?:{_STATUS_NAMES})\b", text):
        return wording.GRPC_STATUSES[name[0]]
    if camel_case := re.search(wording.GO_RPC_STATUS, text):
        return wording.GRPC_STATUSES.get(re.sub(r"\B([A-Z])", r"_\1", camel_case[1]).upper(), 0)
    return 0


def error_record(line: str) -> dict[str, object]:
    """The JSON of an AGY_ERROR line, or nothing if it is torn."""
    try:
        return as_object(json.loads(line.removeprefix(wording.ERROR_RECORD)))
    except (ValueError, RecursionError):
        return {}


def _recorded_code(record: dict[str, object]) -> int:
    number, codes = as_int(record.get("error_code")), list(wording.GRPC_STATUSES.values())
    if named := wording.GRPC_STATUSES.get(as_text(record.get("status"))):
        return named
    if 400 <= number < 600:
        return number
    return codes[number] if 0 <= number < len(codes) else 0
