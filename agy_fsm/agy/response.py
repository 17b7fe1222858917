"""The text of a turn: masked as it streams, and at the end rid of the attempts that agy abandoned."""

from dataclasses import dataclass

from ..masking import MaskedStream, mask
from .values import as_text

MOST_FRAGMENTS = 1000
SET_ASIDE = "\n\n[Earlier text, after which a model request failed:]\n"
_OPENING = 100  # characters, by which a fragment is recognised in the response


@dataclass
class _Call:
    """Where the text of one model call lies in all the text of the turn."""

    start: int
    end: int
    opening: str = ""
    ended: bool = False
    whole: bool = False  # It reported its usage, which a call that was cut off does not.


class Response:
    """A result's `response` joins all the turn's text, including that of model calls that were cut off and retried."""

    def __init__(self) -> None:
        self.deltas: list[str] = []  # The stream appends to this itself, since that happens very often.
        self._unmasked: list[str] = []
        self._masked = MaskedStream()
        self._call = _Call(0, 0)
        self._failed: list[_Call] = []
        self._awaits_answer = False  # A model request has failed, and no text has come since.

    def take(self, to_the_end: bool) -> str:
        """The text since the last `take`. Unless `to_the_end`, a tail that could begin a secret waits."""
        self._gather()
        text = self._masked.feed("".join(self._unmasked)) if self._unmasked else ""
        self._unmasked.clear()
        return text + self._masked.flush() if to_the_end else text

    def end_call(self, whole: bool) -> None:
        self._gather()
        self._call.ended, self._call.whole = True, whole

    def note_other_step(self, is_failure: bool) -> None:
        """A failed model request abandons the text that came directly before it."""
        self._gather()
        self._awaits_answer |= is_failure and not (self._call.opening and self._call.whole)
        if self._call.opening:
            if is_failure and len(self._failed) < MOST_FRAGMENTS:
                self._failed.append(self._call)
            self._call = _Call(self._call.end, self._call.end)

    def final(self, response: str, succeeded: bool) -> str:
        """The response, masked, with the answer first. It is rearranged only if it is the text that was streamed.

        It is empty if the turn failed before any answer, since the rest is narration, which the stream already has.
        """
        self._gather()
        streamed = self._call.end
        failed = [call for call in self._failed if not call.whole or call.end < streamed]
        self._call, self._failed = _Call(0, 0), []
        if self._awaits_answer and not succeeded and len(response) == streamed:
            return ""
        recognised = len(response) >= streamed and all(response.startswith(c.opening, c.start) for c in failed)
        if not failed or not recognised:
            return mask(response)
        ends, starts = [0, *(call.end for call in failed)], [*(call.start for call in failed), len(response)]
        answer = "".join(response[end:start] for end, start in zip(ends, starts, strict=True))
        aside = "".join(response[call.start : call.end] for call in failed if call.whole)
        return mask(answer.rstrip("\n") + SET_ASIDE + aside if aside and answer.strip() else answer)

    def _gather(self) -> None:
        if not self.deltas:
            return
        text = as_text("".join(self.deltas))
        self.deltas.clear()
        self._unmasked.append(text)
        self._awaits_answer &= not text
        if self._call.ended:
            self._call = _Call(self._call.end, self._call.end)
        self._call.end += len(text)
        self._call.opening += text[: _OPENING - len(self._call.opening)]
