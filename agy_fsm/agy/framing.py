"""Cuts a byte stream into whole lines, in time and memory that do not depend on how it arrives."""

LINE_LIMIT = 64 * 1024 * 1024


class Framer:
    def __init__(self, limit: int = LINE_LIMIT) -> None:
        self.dropped = 0  # lines past the limit
        self._limit = limit
        self._partial = bytearray()
        self._dropping = False

    def feed(self, chunk: bytes) -> str:
        """The lines that this chunk completes. A chunk is never longer than the limit."""
        head, newline, rest = chunk.partition(b"\n")
        if not self._dropping:
            self._partial += head
            if len(self._partial) > self._limit:
                self._partial, self._dropping = bytearray(), True
                self.dropped += 1
        if not newline:
            return ""
        whole, _, partial = rest.rpartition(b"\n")
        lines, self._partial, self._dropping = self._partial, bytearray(partial), False
        lines += b"\n" + whole
        return lines.decode(errors="replace")
