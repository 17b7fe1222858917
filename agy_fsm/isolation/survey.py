"""One walk over the exposed folders, for what a view must also cover: where links lead, and which files are secret."""

import os
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from ..masking.secret_files import SECRET_NAME, is_env_file, is_secret_file
from ..paths import is_kernels_own
from ..workspace.git import Uncomparable, as_input, git, names
from ..workspace.secret_places import ENTRIES_ELSEWHERE, checkouts_of, env_files_above
from ..workspace.secret_search import is_installed, untracked
from .view.repositories import reach_of, repository_around


class Survey:
    """It walks when it is first asked. The first exposed folder is the workspace. It gives only real paths."""

    def __init__(self, exposed: Sequence[Path], ours: Sequence[Path]) -> None:
        self._exposed, self._skipped = exposed, {str(path) for path in ours}

    @property
    def linked(self) -> list[Path]:
        """The files and folders outside that links lead to, also by way of further links."""
        return self._found[0]

    @property
    def secret_files(self) -> list[Path]:
        """The ignored ones. Behind a link, or where git cannot be asked, the name alone decides.

        They include those that the workspace's tools find outside: in its other checkouts, and the env files above it.
        """
        by_repository: dict[Path | None, list[Path]] = defaultdict(list)
        for path in (*self._found[1], *self._in_other_checkouts()):
            repository = None if any(map(path.is_relative_to, self.linked)) else repository_around(path.parent)
            by_repository[repository.root if repository else None].append(path)
        secret = (path for root, paths in by_repository.items() for path in (_ignored(root, paths) if root else paths))
        above = map(Path, untracked(env_files_above(self._exposed[0])))
        return [Path(os.path.realpath(path)) for path in (*secret, *above)]

    def _in_other_checkouts(self) -> Iterator[Path]:
        for checkout in checkouts_of(self._exposed[0])[1:]:
            entries = islice(self._entries_below(str(checkout), with_packages=False), ENTRIES_ELSEWHERE)
            yield from (Path(entry.path) for entry in entries if _holds_secrets(entry))

    @cached_property
    def _found(self) -> tuple[list[Path], list[Path]]:
        covered = set(reach_of(self._exposed))
        pending = [folder for folder in covered if covered.isdisjoint(folder.parents)]
        # What holds the home or the temp directory is too much to cover for the sake of one link.
        too_wide = {Path(os.path.realpath(folder)) for folder in (Path.home(), tempfile.gettempdir())}
        too_wide |= {parent for folder in too_wide for parent in folder.parents}
        linked, named = [], []
        while pending:
            self._skipped.add(top := str(pending.pop()))
            for entry in self._entries_below(top):
                if SECRET_NAME.match(entry.name) and _holds_secrets(entry):
                    named.append(Path(entry.path))
                if entry.is_symlink() and (target := Path(os.path.realpath(entry.path))) not in too_wide:
                    is_new = covered.isdisjoint((target, *target.parents))
                    if is_new and _is_a_users(target):
                        covered.add(target)
                        linked.append(target)
                        pending.append(target)
        return linked, named

    def _entries_below(self, top: str, with_packages: bool = True) -> Iterator[os.DirEntry[str]]:
        """The nearest come first."""
        pending = deque([top])
        while pending:
            with suppress(OSError), os.scandir(pending.popleft()) as entries:  # What we cannot enter, agy cannot.
                for entry in entries:
                    yield entry
                    if not entry.is_dir(follow_symlinks=False) or entry.name == ".git" or entry.path in self._skipped:
                        continue
                    if with_packages or not is_installed(entry.name):
                        pending.append(entry.path)


def _holds_secrets(entry: os.DirEntry[str]) -> bool:
    """A folder called `secrets` does, but one called `.env` is a Python environment."""
    return is_secret_file(entry.name) and not (is_env_file(entry.name) and os.path.isdir(entry.path))


def _is_a_users(target: Path) -> bool:
    return (os.path.isfile(target) or os.path.isdir(target)) and not is_kernels_own(target)


def _ignored(root: Path, paths: list[Path]) -> Iterable[Path]:
    """By the user's own ignore rules, which their settings may name. Nothing in those settings is run."""
    asked = {f"./{path.relative_to(root).as_posix()}": path for path in paths}
    question = ("-c", "safe.directory=*", "-c", "core.fsmonitor=", "check-ignore", "-z", "--stdin")
    try:
        answer = git(*question, cwd=root, env={}, stdin=as_input(asked), accept=(0, 1))
    except Uncomparable:
        return paths
    return [asked[name] for name in names(answer.stdout)]
