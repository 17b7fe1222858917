"""`--scope`: gitignore patterns that name what a run may change."""

from collections.abc import Iterable, Sequence


def outside(scope: Sequence[str], paths: Iterable[str]) -> list[str]:
    """Raises ValueError for a pattern that is not valid."""
    if not scope:
        return []
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec.from_lines(scope)
    return [path for path in paths if not spec.match_file(path)]
