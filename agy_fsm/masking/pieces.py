"""What is left of a random value once a test runner has shortened it, or a terminal has wrapped or cut its line."""

import re
from collections.abc import Iterable, Iterator
from string import ascii_lowercase, digits

SHORTEST_PIECE = 8
_SURE = 12  # characters, of which no word, number or digest has as many in common with a random value by chance
# What a value shares with other values and with ordinary text.
_ORDINARY = (
    r"^(?>[a-z]{1,10}\d{0,2}[_.-])++"  # the family of a key, as in `sk-ant-api03-`
    r"|eyJ[\w-]{1,200}+\.(?=eyJ)"  # the header of a JSON web token
    r"|\w{0,20}://(?:[^/@]*+@)?[^/]*+"  # a URL up to its path
    r"|(?<![^\s_./:=,-])(?:[A-Z]?[a-z]{5,15}|[A-Z]{5,15})\d{0,4}(?![^\s_./:=,-])"  # a word
    r"|[^!-~]"
)
_UNLIKE_A_WORD = r"(?=[A-Za-z]\d|[^A-Za-z_./ -][A-Za-z]|[a-z][A-Z]{2}|(?i:[b-df-hj-np-tv-xz]{4}))"
_COUNTING = f"{digits}{ascii_lowercase}{digits}0"


def is_random(text: str) -> bool:
    """Whether it changes between letters, capitals and digits more often than words do, or cannot be pronounced."""
    if len(text) < _SURE or not re.search(r"[A-Za-z]", text):
        return False
    is_choppy = 3 * len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", text)) >= len(text)
    return is_choppy or len(re.findall(_UNLIKE_A_WORD, text)) >= 3


def shortest_pieces(value: str) -> Iterator[str]:
    """Those of its random parts. A private key shares some with its certificate, and JSON has its secrets taken out."""
    if len(value) >= _SURE and "-----BEGIN" not in value and not value.startswith(('{"', "{'", "{ ", "{\n")):
        for part in filter(is_random, (part.strip("_./:=,-") for part in re.split(_ORDINARY, value))):
            yield from (part[at : at + SHORTEST_PIECE] for at in range(len(part) - SHORTEST_PIECE + 1))


class Pieces:
    """Finds them in one pass over a text, however many values there are."""

    def __init__(self, shortest: Iterable[str] = ()) -> None:
        self.shortest = frozenset(shortest)
        self._alphabet = "".join(set("".join(self.shortest)))
        self._marks = bytes(chr(code) in self._alphabet for code in range(256))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        if not self.shortest:
            return
        # Only a long enough run of the values' own characters is looked at, and bytes find those fastest.
        marks, run, end = text.encode("ascii", "replace").translate(self._marks) + b"\0", b"\1" * SHORTEST_PIECE, 0
        while (start := marks.find(run, end)) >= 0:
            end = marks.find(0, start)
            yield from (span for span in self._shared(text, start, end) if _is_telling(text, *span))

    def start_of_unfinished(self, text: str) -> int:
        """Where the ending starts that may yet become a piece, or a longer one."""
        return len(text.rstrip(self._alphabet))

    def _shared(self, text: str, start: int, end: int) -> list[tuple[int, int]]:
        spans: list[tuple[int, int]] = []
        for at in range(start, end - SHORTEST_PIECE + 1):
            if text[at : at + SHORTEST_PIECE] in self.shortest:
                goes_on = spans and at < spans[-1][1]
                spans.append((spans.pop()[0] if goes_on else at, at + SHORTEST_PIECE))
        return spans


def _is_telling(text: str, start: int, end: int) -> bool:
    piece = text[start:end]
    if len(set(piece)) < 4 or piece.lower() in _COUNTING:
        return False
    is_inside_a_word = text[start - 1 : start].isalnum() and text[end : end + 1].isalnum()
    is_plain = re.fullmatch(r"[A-Z]?[a-z]+|[A-Z]+|\d+", piece) and not re.search(_UNLIKE_A_WORD, piece)
    return len(piece) >= _SURE or not (is_inside_a_word or is_plain)
