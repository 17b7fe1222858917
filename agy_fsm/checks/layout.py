"""What the project's own files say of a path that its name leaves in doubt: is it among the tests, or product code?"""

import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath

from ..workspace.natures import Nature, nature_of_folder
from . import conventions

_DEFINES_TESTS = re.compile(
    r"(?m)\b(def|func|fn|void) (test|Test)|^\s*(it|test|describe)\b[\s(.]|#\[test\]|@Test\b|\[(Fact|Test\w*|Theory)\]"
)
_USES_A_RUNNER = re.compile(r"\b(pytest|unittest|jest|vitest|mocha|chai|sinon|RSpec|junit)\b|testing-library|:assert")
_JUDGES = re.compile(r"(?i)\bassert|\bexpect\b|\bfail|\bexit\b")
IMPORTS = re.compile(r"(?m)^.*\b(?:import|from|require|require_relative|include|use|mod)\b.*$")


class Layout:
    """Paths start at `root`, and the command runs in the folder `prefix`. `old_text` gives a file as it was."""

    def __init__(self, root: Path, prefix: str, old_text: Callable[[Path], str], text: Callable[[Path], str]) -> None:
        self._root, self._prefix, self._old_text, self._text = root, prefix, old_text, text
        self._products: dict[str, bool] = {}

    @cached_property
    def files(self) -> list[str]:
        """Apart from what is installed or cached."""
        found: list[str] = []
        for parent, folders, names in os.walk(self._root):
            folders[:] = [name for name in folders if name != ".git" and not _is_foreign(name)]
            found += (Path(parent, name).relative_to(self._root).as_posix() for name in names)
        return found

    def is_test(self, path: str) -> bool:
        """The folders above the workspace say nothing of its files."""
        if not self._sounds_like_a_test(path):
            return False
        if path not in self._products:
            self._products[path] = self._is_product(path)
        return not self._products[path]

    def _sounds_like_a_test(self, path: str) -> bool:
        return conventions.is_test(path.removeprefix(self._prefix))

    def _is_product(self, path: str) -> bool:
        """Such as `lib/spec/parser.py`: code below the top, with no test in it or near it, that other code imports."""
        parts = PurePosixPath(path.removeprefix(self._prefix)).parts
        depth = next((n for n, part in enumerate(parts[:-1]) if conventions.is_test_folder(part)), len(parts) - 1)
        text = self._old_text(self._root / path) or self._text(self._root / path)
        if not depth or not conventions.is_code(path) or _USES_A_RUNNER.search(text) or self._holds_tests(path):
            return False
        around = PurePosixPath(self._prefix, *parts[:depth])
        near = (
            file for file in self.files if around == PurePosixPath(file).parent or _lies_in(file, around / parts[depth])
        )
        if any(map(self._holds_tests, near)):
            return False
        # These names are so seldom a product's that only an import from outside the tests tells.
        is_clear = bool(re.fullmatch(r"(?i)tests?|testdata|__\w+__", parts[depth]))
        importers = self._importers(path, PurePosixPath(parts[depth]).stem)
        return any(not (is_clear and self._sounds_like_a_test(file)) for file in importers)

    def _holds_tests(self, path: str) -> bool:
        if not (conventions.is_code(path) and self._sounds_like_a_test(path)):
            return False
        text = self._old_text(self._root / path)
        return bool(_DEFINES_TESTS.search(text) or (conventions.is_named_as_test(path) and _JUDGES.search(text)))

    def _importers(self, path: str, telling_name: str) -> Iterator[str]:
        """The files that import it, or the folder that makes it sound like a test."""
        named = re.compile(rf"(?<![\w-]){re.escape(telling_name)}(?![\w-])")
        for file in self.files:
            if file != path and conventions.is_code(file):
                text = self._text(self._root / file)
                if telling_name in text and any(map(named.search, IMPORTS.findall(text))):
                    yield file


def _lies_in(path: str, folder: PurePosixPath) -> bool:
    return path.startswith(f"{folder}/")


def _is_foreign(folder: str) -> bool:
    return nature_of_folder(folder) in (Nature.PACKAGES, Nature.CACHE)
