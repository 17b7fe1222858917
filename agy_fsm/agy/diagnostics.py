"""Reading agy's diagnostics: what they mean, and which of their lines to keep."""

import re

from ..machine.facts import Sign
from ..masking import MASK, MaskedStream
from . import wording
from .causes import Causes, code_in, error_record, first_sign
from .values import as_text

LONGEST_LINE = 2000
MOST_NEWS = 100  # lines kept beyond the first and the last

# A line with none of these says nothing, and a flood of such lines costs little.
_KEYWORDS = {keyword for _, keyword, _ in (*wording.NOTICES, *wording.CAUSES)} | set(wording.NEAR_A_CODE)
_ENDINGS = (Sign.PRINT_TIMEOUT, Sign.INTERRUPTED, Sign.CRASH)
_COLOUR = r"\x1b\[[0-9;?]*[A-Za-z]"
# From such a line on, any URL may be a link that signs in or verifies an account.
_BEFORE_A_LINK = r"(?i)\b(log|sign)[ -]?in\b|authenticat|verify your|eligib|appeal|terms of service"


def sign_of(line: str) -> Sign | None:
    """What one line means on its own."""
    if notice := first_sign(wording.NOTICES, line.lower()):
        return notice
    causes = Causes()
    causes.read(line, is_error=True)
    return min(causes.signs(), default=None)


def signs_of(text: str) -> set[Sign]:
    return {sign for line in text.split("\n") if (sign := sign_of(line))}


def as_sentence(line: str) -> str:
    """A line of agy's, without the JSON and the layers of prefixes that wrap what went wrong."""
    if line.startswith(wording.ERROR_RECORD):
        record = error_record(line)
        bare = f"the error {as_text(record.get('status')) or code_in(line) or 'has no status'}"
        line = as_text(record.get("short_error")) or bare
    if error := re.search(wording.API_ERROR, line):
        return f"{error[2].rstrip('.')} ({error[1]} {error[3]})"
    return re.sub(r"^[Ee]rror: ", "", line)


def uncoloured(text: str) -> str:
    return re.sub(_COLOUR, "", text) if "\x1b" in text else text


def without_links(text: str) -> str:
    """Masks every URL that follows a word on signing in. Nothing else marks some of agy's sign-in links."""
    if "://" not in text or not (word := re.search(_BEFORE_A_LINK, text)):
        return text
    start = text.rfind("\n", 0, word.start()) + 1
    return text[:start] + _all_links_masked(text[start:])


class Diagnostics:
    """Picks from a stream of any length the lines worth keeping: the first, the last, and each that is news."""

    HEAD, TAIL = 40, 10

    def __init__(self) -> None:
        self.denied_actions: set[str] = set()
        self.has_waited = False
        self._causes = Causes()
        self._of_results: set[Sign] = set()
        self._seen: set[Sign] = set()
        self._count = 0
        self._news = 0
        self._tail: list[str] = []
        self._masked = MaskedStream()  # A key may span lines that arrive apart.
        self._signing_in = False

    def sift(self, text: str, last: bool = False) -> tuple[str, tuple[Sign, ...]]:
        """Takes whole lines. Returns those to record now, and the signs that are new or that count each time."""
        text = self._fit_to_keep(uncoloured(text), last)
        lines = [line for line in text.replace("\r", "\n").split("\n") if line.strip()]
        room = max(0, self.HEAD - self._count)
        self._count += len(lines)
        self._seen.discard(Sign.WAITING)
        known = set(self._seen)
        news = {i for i in _telling(text, lines) if self._is_news(lines[i])}
        kept = sorted({*range(min(room, len(lines))), *news})
        ending = range(max(room, len(lines) - self.TAIL), len(lines))
        self._tail = (self._tail + [lines[i][:LONGEST_LINE] for i in ending if i not in news])[-self.TAIL :]
        return "\n".join(lines[i][:LONGEST_LINE] for i in kept), tuple(sorted(self._seen - known))

    def read_result(self, succeeded: bool, error: str, signs: set[Sign]) -> set[Sign]:
        """Takes a result, and adds the notices in its error to its signs. The cause is weighed at the end."""
        if succeeded:
            self._causes.note_other_ending()
        for line in error.split("\n") if error else ():
            if notice := first_sign(wording.NOTICES, line.lower()):
                signs.add(notice)
            else:
                self._causes.read(line, is_error=True)
        self._of_results |= signs
        return signs - {Sign.WAITING}

    def causes(self) -> set[Sign]:
        """Why the turn failed, if it did. The stderr of agy's MCP servers is mixed in with its own."""
        signs = self._seen | self._of_results
        if Sign.DENIED in signs and Sign.FATAL not in signs:
            return set()
        if not signs.isdisjoint(_ENDINGS):
            self._causes.note_other_ending()
        return self._causes.signs()

    def rest(self) -> str:
        return "\n".join([f"[{self._count} lines in all, which end:]", *self._tail]) if self._tail else ""

    def _fit_to_keep(self, text: str, last: bool) -> str:
        text = self._masked.feed(f"{text}\n") + (self._masked.flush() if last else "")
        if self._signing_in:
            return _all_links_masked(text)
        # Past the opening lines only those that are news are searched, so that a flood stays cheap.
        self._signing_in = self._count < self.HEAD and bool(re.search(_BEFORE_A_LINK, text))
        return without_links(text)

    def _is_news(self, line: str) -> bool:
        line = line[: 10 * LONGEST_LINE]
        sign = first_sign(wording.NOTICES, line.lower())
        signs = {sign} if sign else set()
        self.has_waited |= sign is Sign.WAITING
        if line.startswith(wording.FATAL_PREFIXES):
            signs.add(Sign.FATAL)
        if sign is Sign.DENIED and (action := wording.DENIED_ACTION.search(line)):
            self.denied_actions.add(action[1])
        is_error = line.startswith(("Error:", *wording.FATAL_PREFIXES))
        tells_cause = not sign and self._causes.read(line, is_error)
        self._signing_in |= (tells_cause or bool(sign)) and bool(re.search(_BEFORE_A_LINK, line))
        if self._news >= MOST_NEWS:
            signs.discard(Sign.WAITING)
            tells_cause = False
        is_news = tells_cause or not signs <= self._seen
        self._news += is_news
        self._seen |= signs
        return is_news


def _telling(text: str, lines: list[str]) -> list[int]:
    """The indexes of the lines that have a keyword."""
    present = list(filter(text.lower().__contains__, _KEYWORDS))
    return [i for i, line in enumerate(lines) if any(map(line.lower().__contains__, present))] if present else []


def _all_links_masked(text: str) -> str:
    """Apart from the address of a request that failed, which Go writes as `Post "URL": ...`."""
    return re.sub(r"""(?<!Post ")(?<!Get ")(https?://)[^\s"]+""", rf"\1{MASK}", text)
