"""Which of agy's changes are changes to the check, and what each such file is without them."""

import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatch, fnmatchcase
from functools import cached_property
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..workspace.versions import Content, parents
from . import additions, conventions, embedded, manifests, python, recipes, shell
from .evidence import Evidence
from .layout import Layout
from .newcomers import Newcomers
from .steps import MAKEFILES, PYTHONS, SCRIPT_ENDINGS, SHELLS, Invocation, known_to_make, steps_of, text_of

_INTERPRETERS = {*PYTHONS, "node", "tsx", "ts-node", "deno", "ruby", "perl", "php", "pwsh", "powershell"}
_TEST_RUNNERS = {"pytest", "py.test", "unittest", "mocha", "jest", "vitest", "rspec", "bats", "prove"}
_VERDICT = re.compile(r"\bassert|\bexpect\(|\bFAIL|\bexit\((1\)|.* if |.*\?)")
_COMPARISON = re.compile(
    r"(?im)\$\((?!cd |dirname |pwd|git )|\$\?|`|\[\[? |^\s*test |\b(diff|cmp|grep|fc|findstr|curl|for /f)\s"
)
# With `python -m`, a module of this name in the current folder runs in the place of the real one.
_RUNNER_MODULES = {"pytest", "_pytest", "unittest", "doctest"}
_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".s", ".f90", ".java", ".go", ".rs")


class Alteration(NamedTuple):
    """One file before and after agy. None stands for no file."""

    path: str  # from the root
    before: Content | None
    after: Content | None


class Alterations:
    """`root` holds the files as agy left them, and the command runs in `folder`.

    `failure` is what the check printed before agy, as far as that is known, or None if it passed. `untracked` are the
    files that agy wrote and git ignores.
    """

    def __init__(
        self,
        edits: Sequence[Alteration],
        command: str,
        root: Path,
        folder: Path,
        env: Mapping[str, str],
        failure: str | None = None,
        untracked: Collection[str] = (),
    ) -> None:
        self._edits = {edit.path: edit for edit in edits if not conventions.is_installed(edit.path)}
        self._root, self._folder = root, folder
        self._failure, self._untracked = failure, untracked
        self._layout = Layout(root, self._prefix, self._old_text, text_of)
        self._steps = steps_of(command, folder, env, self._old_text, self._ending_in)
        self._evidence = Evidence(self._layout, self._steps, lambda path: self._old_text(root / path), self._paths)
        self._command, self._env = command, env

    @cached_property
    def left_out(self) -> dict[str, Content | None]:
        """Each file that holds a change to the check, as it is with only the other changes."""
        without = {path: self._without_alteration(edit) for path, edit in self._edits.items()}
        altered = {path: content for path, content in without.items() if content != self._edits[path].after}
        altered = {**dict.fromkeys(self._successors(altered)), **altered, **self._newcomers(altered)}
        return dict(sorted({**altered, **dict.fromkeys(self._made_in_makes_place())}.items()))

    @cached_property
    def scripts(self) -> set[str]:
        """The files that the command runs in order to judge, as opposed to those that it tries out."""
        return {path for step in self._steps for path in self._scripts_of(step)}

    @property
    def named_files(self) -> set[str]:
        """The scripts, and the recipes beside each of the command's steps."""
        recipes_near = (self._paths(step, (*MAKEFILES, "package.json")) for step in self._steps)
        return self.scripts.union(*recipes_near)

    def _newcomers(self, altered: Collection[str]) -> dict[str, Content | None]:
        if self._failure is None:
            return {}
        changed = {path: _text(edit.after) for path, edit in self._edits.items() if edit.after}
        new = {path for path in changed if not self._edits[path].before}
        newcomers = Newcomers(
            self._layout, changed, new, lambda path: self._old_text(self._root / path), self._is_installed
        )
        command = " ".join(word for step in self._steps for word in step.words)
        return {path: self._edits[path].before for path in newcomers.to_leave_out(command, self._failure, altered)}

    def _is_installed(self, module: str) -> bool:
        sites = python.site_folders(self._command, self._folder, self._env)
        return any(os.path.exists(site / name) for site in sites for name in (module, f"{module}.py"))

    def _made_in_makes_place(self) -> set[str]:
        """Make takes any recent file or folder under a target's name for its own work, and skips the recipe."""
        added = {path for path, edit in self._edits.items() if edit.after and not edit.before}
        written = {*self._untracked, *added, *(folder for path in added for folder in parents(path))}
        targets = self._inside(file for step in self._steps for file in known_to_make(step, self._old_text)[1])
        made = (path for path in written.intersection(targets) if not conventions.is_installed(path))
        return {path for path in made if self._holds_only(path, {*added, *self._untracked})}

    def _holds_only(self, folder: str, paths: set[str]) -> bool:
        inside = (file for file in (self._root / folder).rglob("*") if not file.is_dir())
        return all(file.relative_to(self._root).as_posix() in paths for file in inside)

    @cached_property
    def _included(self) -> set[str]:
        """They are part of the Makefile, whatever their names."""
        return set(self._inside(file for step in self._steps for file in known_to_make(step, self._old_text)[0]))

    def _is_a_scripts_data(self, path: str) -> bool:
        """It lies in the folder of a script of the check's, which names it, and no other code does."""
        file = PurePosixPath(path)
        beside = [script for script in self.scripts if PurePosixPath(script).parent in file.parents[:-1]]
        beside = [script for script in beside if (self._root / script).parent != self._folder]
        if conventions.is_code(path) or not any(file.name in self._old_text(self._root / each) for each in beside):
            return False
        is_run = any(path in self._paths(step, step.words[:1]) for step in self._steps)
        others = (each for each in self._layout.files if conventions.is_code(each) and each not in self.scripts)
        return not is_run and not any(file.name in text_of(self._root / each) for each in others)

    def _without_alteration(self, edit: Alteration) -> Content | None:
        path, before, after = edit
        if not after or any(content and stat.S_ISLNK(content.mode) for content in (before, after)):
            is_new_test = not before and conventions.is_named_as_test(path)
            return after if (self._is_source(path) and not self._leads_to_tests(path)) or is_new_test else before
        old, new = _text(before) if before else None, _text(after)
        text = self._as_it_was(path, old, new)
        # A runner may pass over a test that it cannot execute or read.
        lost = before.mode & ~after.mode & 0o555 if before else 0
        mode = after.mode | lost if lost and not self._is_source(path) else after.mode
        if text == new:
            return Content(mode, after.data)
        if before and text == old:
            return Content(mode, before.data)
        return Content(mode, _bytes(text)) if text else None

    def _is_source(self, path: str) -> bool:
        name = PurePosixPath(path).name
        defining = (*manifests.BY_PATTERN, *recipes.PATTERNS, "conftest.py")
        is_defining = conventions.configures_a_runner(path) or any(fnmatchcase(name, each) for each in defining)
        return not (is_defining or path in self.scripts or path in self._included or self._is_test(path))

    def _leads_to_tests(self, path: str) -> bool:
        """Without its `__init__.py`, unittest passes over a folder and the tests in it."""
        folder, _, name = path.rpartition("/")
        inside = (each for each in self._layout.files if each.startswith(f"{folder}/") and each.endswith(".py"))
        return name == "__init__.py" and any(map(conventions.is_named_as_test, inside))

    def _as_it_was(self, path: str, old: str | None, new: str) -> str | None:
        name = PurePosixPath(path).name
        if conventions.configures_a_runner(path) or (old is None and self._shadows_the_check(path)):
            return old
        if in_manifest := next((how for each, how in manifests.BY_PATTERN.items() if fnmatchcase(name, each)), None):
            try:
                return new if old is None and self._is_in_new_folder(path) else in_manifest(old or "", new)
            except ValueError:
                return old
        if path in self._included or any(fnmatchcase(name, each) for each in recipes.PATTERNS):
            if old is None:
                return new if self._is_in_new_folder(path) else None
            return recipes.restored(old, new, self._may_be_added, self._may_be_dropped)
        if path in self.scripts and old and self._tests_only_itself(path, old):
            return embedded.with_old_main(old, new)
        if path in self.scripts and not (
            conventions.is_named_as_test(path) and not path.lower().endswith(SCRIPT_ENDINGS)
        ):
            return old
        if path in self._evident and not conventions.is_code(path):
            return old
        if name == "conftest.py" or self._is_test(path):
            return self._with_old_tests(path, old, new)
        if old is None:
            return new
        if self._is_a_scripts_data(path):
            return old
        if name.endswith((".md", ".rst", ".txt")):
            return new if embedded.keeps_examples(old, new) else old
        if name.endswith(".py"):
            new = embedded.with_old_functions(old, new, self._evidence.tests_in(path))
        in_source = {".rs": embedded.in_rust, ".py": embedded.in_python}.get(PurePosixPath(name).suffix)
        return in_source(old, new) if in_source else new

    def _tests_only_itself(self, path: str, old: str) -> bool:
        """A Python module that is the product, with a few assertions under `if __name__ == "__main__"`."""
        if not path.endswith(".py") or conventions.sounds_like_a_check(path) or self._evidence.names_other_code(path):
            return False
        return not _VERDICT.search(embedded.without_main(old))

    def _with_old_tests(self, path: str, old: str | None, new: str) -> str | None:
        is_loaded_unasked = PurePosixPath(path).name in ("conftest.py", "__init__.py")
        if old is None and not is_loaded_unasked:
            return None if additions.overrules_others(new) else new
        if additions.only_adds(old or "", new):
            return new
        if path.endswith(".py") and not conventions.is_named_as_test(path):
            return additions.with_new_helpers(old or "", new)
        return old

    def _is_test(self, path: str) -> bool:
        return self._layout.is_test(path) or path in self._named_tests or path in self._evident

    @cached_property
    def _evident(self) -> set[str]:
        """The changed files that belong to the check, although their names do not say so."""
        unnamed = (
            edit for edit in self._edits.values() if not conventions.is_test(edit.path.removeprefix(self._prefix))
        )
        return {path for path, _, after in unnamed if self._evidence.is_of_the_check(path, _text(after))}

    def _shadows_the_check(self, path: str) -> bool:
        """A new file that takes a runner's place; or a new `go.mod`, which takes its folder out of `./...`."""
        if PurePosixPath(path).name == "go.mod":
            return path != f"{self._prefix}go.mod" and not self._is_in_new_folder(path)
        module = path.removeprefix(self._prefix).partition("/")[0].removesuffix(".py")
        return module in _RUNNER_MODULES and path.endswith(".py")

    def _is_in_new_folder(self, path: str) -> bool:
        """Then it belongs to a new package or a dependency, and not to the check that there was."""
        folder = (self._root / path).parent
        files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
        edits = (self._edits.get(file.relative_to(self._root).as_posix()) for file in files)
        return folder != self._folder and all(edit and not edit.before for edit in edits)

    def _may_be_added(self, word: str) -> bool:
        """A new file; or an old source that is compiled, and is no test."""
        file = PurePosixPath(word.strip("()\"',"))
        if any(not edit.before for edit in self._edits_named(file)):
            return True
        sources = (self._folder / file.with_suffix(ending) for ending in _SOURCES) if file.suffix else ()
        return not self._is_test(str(file)) and any(map(os.path.isfile, sources))

    def _may_be_dropped(self, word: str) -> bool:
        edits = self._edits_named(PurePosixPath(word.strip("()\"',")))
        return any(not edit.after and self._is_source(edit.path) for edit in edits)

    def _edits_named(self, file: PurePosixPath) -> list[Alteration]:
        """A recipe may name a source by what is built from it."""
        candidates = (edit for edit in self._edits.values() if edit.path.endswith(_SOURCES))
        return [edit for edit in candidates if PurePosixPath(edit.path).stem == file.stem]

    def _successors(self, altered: Mapping[str, Content | None]) -> Iterator[str]:
        """New files to which old tests were moved. Beside the old ones they would be defined twice."""
        moved: set[str] = set()
        for edit in (self._edits[path] for path in altered if self._is_test(path)):
            moved |= additions.names_defined(_text(edit.before)) - additions.names_defined(_text(edit.after))
        for path, before, after in self._edits.values() if moved else ():
            if not before and conventions.is_named_as_test(path) and moved & additions.names_defined(_text(after)):
                yield path

    def _scripts_of(self, step: Invocation) -> Iterator[str]:
        tool, program = step.tool, shell.name_of(step.words[0])
        run = step.operands[:1] if tool[0] in (*SHELLS, *_INTERPRETERS) else []
        if program in PYTHONS and tool[0] not in PYTHONS:
            run = [f"{tool[0].replace('.', '/')}.py"]
        run += (str(file) for file in (step.program, step.script_of_powershell) if file)
        output_is_judged = step.piped or self._is_tried_out(step) or any(word.startswith(">") for word in step.words)
        for path in self._paths(step, run):
            old = self._old_text(self._root / path)
            is_shell = tool[0] in SHELLS or path.lower().endswith(SCRIPT_ENDINGS) or bool(re.match(r"#!.*sh\b", old))
            is_new = path in self._edits and not self._edits[path].before
            judges = bool(_VERDICT.search(old)) or (is_shell and not is_new)
            holds_settings = is_shell and bool(old) and shell.only_assigns(old)
            # cmd.exe looks in the current folder first, so a new `python.bat` runs in the place of Python.
            usurps = is_new and PurePosixPath(path).stem.lower() == step.words[0].lower()
            if conventions.sounds_like_a_check(path) or (judges and not output_is_judged) or holds_settings or usurps:
                yield path
        # Such as `make -f ci.rules`, or `pytest -c quick.cfg`.
        flags = ("-f", "--file") if tool[0] == "make" else ("-c", "--config") if tool[0] in _TEST_RUNNERS else ()
        yield from self._paths(step, [value for flag, value in pairwise(tool) if flag in flags])

    def _is_tried_out(self, step: Invocation) -> bool:
        """A script of the check's gives the program arguments, or compares something."""
        has_arguments = len(step.operands) > (step.tool[0] in (*SHELLS, *_INTERPRETERS))
        return bool(step.within and (has_arguments or _COMPARISON.search(self._old_text(step.within))))

    @cached_property
    def _named_tests(self) -> set[str]:
        """Files with tests that only the command calls so. A source that is named for its doctests is none."""
        running = (step for step in self._steps if step.tool[0] in _TEST_RUNNERS or "--test" in step.tool)
        named = {path for step in running for path in self._paths(step, [w.partition("::")[0] for w in step.operands])}
        return {path for path in named if re.search(r"\bdef test|\b(it|test)\(", self._old_text(self._root / path))}

    @cached_property
    def _prefix(self) -> str:
        return "".join(f"{part}/" for part in self._folder.relative_to(self._root).parts)

    def _ending_in(self, pattern: str) -> list[Path]:
        return [self._root / path for path in self._layout.files if fnmatch(f"/{path}", f"*/{pattern}")]

    def _paths(self, step: Invocation, words: Sequence[str]) -> list[str]:
        return self._inside(step.place(word) for word in words if word)

    def _inside(self, places: Iterable[Path]) -> list[str]:
        return [place.relative_to(self._root).as_posix() for place in places if place.is_relative_to(self._root)]

    def _old_text(self, file: Path) -> str:
        edit = self._edits.get(file.relative_to(self._root).as_posix()) if file.is_relative_to(self._root) else None
        return _text(edit.before) if edit else text_of(file)


def _text(content: Content | None) -> str:
    return content.data.decode("utf-8-sig", "surrogateescape") if content else ""


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
