"""Reading agy's diagnostics: what they mean, and what in them must not be kept."""

import re

from ..machine.facts import Sign
from . import wording

LONGEST_LINE = 2000

_KEYWORDS = {keyword for _, keyword, _ in wording.DIAGNOSTICS}
_COLOUR = r"\x1b\[[0-9;?]*[A-Za-z]"
_SECRETS = (
    (r"\b(https?://)\S+", "[url]"),
    (r"(?i)\b(bearer|basic) +[\w.~+/=-]{12,}", r"\1 [secret]"),
    (r"\b(ya29\.|AIza|eyJ|1//|4/0|sk-|gh[pousr]_|github_pat_|xox[a-z]-|GOCSPX-)[\w./+=-]{12,}", "[secret]"),
    (r"""(?i)((?:token|secret|password|api[_-]?key)\\?["']?\s*[=:]\s*\\?["']?)[^\s"'\\&]+""", r"\1[secret]"),
)


def sign_of(line: str) -> Sign | None:
    lowered = line.lower()
    for sign, keyword, pattern in wording.DIAGNOSTICS:
        if keyword in lowered and re.search(pattern, lowered):
            return sign
    return None


def signs_of(text: str) -> set[Sign]:
    return {sign for line in text.split("\n") if (sign := sign_of(line))}


def may_matter(text: str) -> bool:
    """A quick test on many lines at once, so that a flood costs little."""
    lowered = text.lower()
    return any(keyword in lowered for keyword in _KEYWORDS)


def uncoloured(text: str) -> str:
    return re.sub(_COLOUR, "", text) if "\x1b" in text else text


def redact(text: str) -> str:
    """Every URL goes, since nothing marks one as a sign-in URL."""
    for pattern, replacement in _SECRETS if text else ():
        text = re.sub(pattern, replacement, text)
    return text


class Diagnostics:
    """Picks from a stream of any length the lines worth keeping: the first, the last, and each that is news."""

    HEAD, TAIL = 40, 10

    def __init__(self) -> None:
        self.denied_actions: set[str] = set()
        self._seen: set[Sign] = set()
        self._count = 0
        self._tail: list[str] = []

    def sift(self, text: str) -> tuple[str, tuple[Sign, ...]]:
        """Takes whole lines. Returns those to record now, and the signs that are new."""
        text = uncoloured(text)
        lines = [line for line in text.replace("\r", "\n").split("\n") if line.strip()]
        room = max(0, self.HEAD - self._count)
        self._count += len(lines)
        known = set(self._seen)
        news = {i for i, line in enumerate(lines) if self._is_news(line)} if may_matter(text) else set()
        kept = sorted({*range(min(room, len(lines))), *news})
        last = range(max(room, len(lines) - self.TAIL), len(lines))
        self._tail = (self._tail + [lines[i][:LONGEST_LINE] for i in last if i not in news])[-self.TAIL :]
        return _fit_to_keep([lines[i] for i in kept]), tuple(sorted(self._seen - known))

    def rest(self) -> str:
        if not self._tail:
            return ""
        return _fit_to_keep([f"[{self._count} lines in all, which end:]", *self._tail])

    def _is_news(self, line: str) -> bool:
        signs = {sign} if (sign := sign_of(line)) else set()
        if line.startswith(wording.FATAL_PREFIXES):
            signs.add(Sign.FATAL)
        if sign is Sign.DENIED and (action := wording.DENIED_ACTION.search(line)):
            self.denied_actions.add(action[1])
        news = not signs <= self._seen
        self._seen |= signs
        return news


def _fit_to_keep(lines: list[str]) -> str:
    return redact("\n".join(line[:LONGEST_LINE] for line in lines))
