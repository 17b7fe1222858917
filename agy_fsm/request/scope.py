"""`--scope`: gitignore patterns that name what a run may change."""

from collections.abc import Iterable, Sequence
from unicodedata import normalize


def outside(scope: Sequence[str], paths: Iterable[str], any_case: bool = False) -> list[str]:
    """Raises ValueError for a pattern that is not valid."""
    if not scope:
        return []
    from pathspec import GitIgnoreSpec

    def plain(text: str) -> str:  # Nobody can see, or choose when typing, which Unicode form a name has.
        return normalize("NFC", text.lower() if any_case else text)

    spec = GitIgnoreSpec.from_lines(map(plain, scope))
    return [path for path in paths if not spec.match_file(plain(path))]
