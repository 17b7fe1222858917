"""Finding a quote among lines. White space does not count, and a mask stands for the secret that it took out."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from ..masking import MASK, mask
from ..masking.shapes import LONGEST_SECRET


class Passage:
    def __init__(self, lines: Sequence[str], first_number: int = 1) -> None:
        self._lines, self._first_number = lines, first_number
        squeezed = [*map(_squeezed, lines)]
        self._text, self._ends = "".join(squeezed), [*accumulate(map(len, squeezed))]

    def places_of(self, quote: str) -> Iterator[range]:
        """The numbers of the lines that hold it, for each place that does."""
        pieces = [*filter(None, _squeezed(quote).split(MASK))]
        if pieces:
            places = self._with_all(pieces)
        else:
            places = (range(index, index + 1) for index in range(len(self._lines)) if MASK in quote)
        for place in places:
            # Without the second test, a mask would confirm any line that begins like the quote.
            if MASK not in quote or MASK in mask("\n".join(self._lines[place.start : place.stop])):
                yield range(place.start + self._first_number, place.stop + self._first_number)

    def _with_all(self, pieces: list[str]) -> Iterator[range]:
        start = self._text.find(pieces[0])
        while start >= 0:
            first, end = bisect_right(self._ends, start), start + len(pieces[0])
            for piece in pieces[1:]:
                if (found := self._text.find(piece, end + 1, end + LONGEST_SECRET + len(piece))) < 0:
                    break
                end = found + len(piece)
            else:
                yield range(first, bisect_right(self._ends, end - 1) + 1)
            start = self._text.find(pieces[0], self._ends[first])


def readings_of(quote: str) -> list[str]:
    """The quote as it is; then without the backticks or the diff's signs that a model may have left on it."""
    lines = quote.strip("`\r\n").split("\n")
    readings = [quote, "\n".join(lines)]
    if all(line[:1] in "+- " for line in lines):
        readings += ["\n".join(line[1:] for line in lines if line[:1] != other) for other in "-+"]
    return [*dict.fromkeys(readings)]


def _squeezed(text: str) -> str:
    return "".join(text.split())
