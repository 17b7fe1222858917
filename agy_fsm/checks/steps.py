"""The programs that a check starts, followed into the package scripts, recipes and shell scripts that it names."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..paths import real_entry
from . import shell

LARGEST_READ = 256 * 1024
DEEPEST = 4  # scripts that call scripts
MOST_STEPS = 2_000
SHELLS = {"sh", "bash", "dash", "zsh", "ksh", ".", "source"}
PYTHONS = {"python", "pypy", "py"}
NODE_MANAGERS = {"npm", "pnpm", "yarn", "bun"}
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
BATCH_ENDINGS = (".bat", ".cmd")
SCRIPT_ENDINGS = (".sh", ".bash", ".ps1", *BATCH_ENDINGS)
_STARTED = (*SCRIPT_ENDINGS, ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
_LAUNCHERS = {"sudo", "npx", "pnpx", "bunx"}

Reader = Callable[[Path], str]
Finder = Callable[[str], Iterable[Path]]


class Invocation(NamedTuple):
    words: list[str]  # as they were written, with variables filled in
    folder: Path
    piped: bool
    within: Path | None  # the shell script that holds it

    @property
    def tool(self) -> list[str]:
        """Spells `/bin/python3 -m pip install` as `pip install`."""
        words = self.words[1:] if self.words[1:] and self.words[0] in _LAUNCHERS else self.words
        name = shell.name_of(words[0])
        if name in PYTHONS and "-m" in words[1:-1] and all(word[:1] == "-" for word in words[1 : words.index("-m")]):
            return words[words.index("-m") + 1 :]
        return [name, *words[1:]]

    @property
    def operands(self) -> list[str]:
        return [word for word in self.tool[1:] if not word.startswith("-")]

    @property
    def script_of_powershell(self) -> Path | None:
        named = (word for word in self.operands if word.lower().endswith(".ps1"))
        return next(map(self.place, named), None) if self.tool[0] in ("pwsh", "powershell") else None

    def place(self, word: str) -> Path:
        """Follows the links on the way, but not the last: a venv's `python` is a link to the system's."""
        return real_entry(self.folder / word)

    @property
    def program(self) -> Path | None:
        """The file that it starts, unless that is looked for on PATH. cmd.exe finds one without its ending too."""
        word = self.words[0]
        batch_files = (self.place(word + ending) for ending in BATCH_ENDINGS if os.name == "nt")
        if found := next(filter(os.path.isfile, batch_files), None):
            return found
        return self.place(word) if os.path.dirname(word) or word.lower().endswith(SCRIPT_ENDINGS) else None


def text_of(file: Path) -> str:
    """The start of a regular file. Empty for anything else."""
    with suppress(OSError):
        if os.path.isfile(file):
            with file.open(encoding="utf-8-sig", errors="replace") as source:
                return source.read(LARGEST_READ).replace("\0", "")
    return ""


def steps_of(
    command: str, folder: Path, env: Mapping[str, str], read: Reader = text_of, find: Finder = lambda _: ()
) -> list[Invocation]:
    """`find` gives the files whose paths end in a pattern, for a script whose place reading cannot tell."""

    def steps(text: str, folder: Path, env: dict[str, str], within: Path | None, depth: int) -> Iterator[Invocation]:
        for command in shell.commands(text) if depth <= DEEPEST else []:
            known = env | {"PWD": str(folder)}
            words = [shell.expanded(word, known) for word in command.words]
            if not words:
                env = env | {name: shell.expanded(value, known) for name, value in command.assignments.items()}
                continue
            for step in _with_its_script_found(Invocation(words, folder, command.piped, within), find):
                yield step
                if words[0] in ("cd", "pushd") and os.path.isdir(step.place(words[-1])):
                    folder = step.place(words[-1])
                for inner, inner_folder, script in _run_by(step, read):
                    yield from steps(inner, inner_folder, env, script or within, depth + 1)

    return list(islice(steps(command, folder, dict(env), None, depth=0), MOST_STEPS))


def _with_its_script_found(step: Invocation, find: Finder) -> list[Invocation]:
    """Behind a variable, a pattern or a change of folder that we did not follow, any file of that name may be meant."""
    at = 0 if step.words[0].lower().endswith(_STARTED) else 1
    word = step.words[at] if step.words[at:] else ""
    if not (step.within and word.lower().endswith(_STARTED)) or os.path.lexists(step.place(word)):
        return [step]
    ending = re.sub(r"^.*(?:[%})]|\$\w*|\.\./)|^\./", "", word).lstrip("/")
    found = (step._replace(words=[*step.words[:at], str(file), *step.words[at + 1 :]]) for file in find(ending))
    return [*found] or [step]


def _run_by(step: Invocation, read: Reader) -> list[tuple[str, Path, Path | None]]:
    """The shell text that a step runs in its turn, where it runs, and the script that holds it."""
    tool, folder = step.tool, _folder_of(step)
    if tool[0] in NODE_MANAGERS:
        return [(text, folder, None) for text in _package_scripts(tool, read(folder / "package.json"))]
    if tool[0] in ("make", "gmake"):
        return [(line, folder, None) for line in shell.recipes(_makefile(tool, folder, read), tool[1:], str(folder))]
    if tool[0] in SHELLS and step.operands:
        if any(re.fullmatch(r"-\w*c", word) for word in tool):
            return [(step.operands[0], step.folder, None)]
        return [(read(step.place(step.operands[0])), step.folder, step.place(step.operands[0]))]
    if tool[0] == "cmd" and (flag := next((word for word in tool if word.lower() == "/c"), "")):
        return [(" ".join(tool[tool.index(flag) + 1 :]), step.folder, None)]
    program = step.script_of_powershell or step.program
    if program and program.suffix.lower() in (".ps1", *BATCH_ENDINGS):
        return [(shell.of_windows_script(read(program), program.parent), step.folder, program)]
    if program and re.match(r"#!.*\b(ba|da|z|k)?sh\b", text := read(program)):
        return [(text, step.folder, program)]
    return []


def known_to_make(step: Invocation, read: Reader) -> tuple[list[Path], list[Path]]:
    """The files that the step's Makefile includes, and those that it has a recipe for, which is no phony one."""
    if step.tool[0] not in ("make", "gmake"):
        return [], []
    folder = _folder_of(step)
    makefile = shell.expanded_makefile(_makefile(step.tool, folder, read), step.tool[1:], str(folder))
    included = " ".join(re.findall(r"(?m)^ *[-s]?include +([^#\n]*)", makefile)).split()
    phony = " ".join(re.findall(r"(?m)^\.PHONY *:([^#\n]*)", makefile)).split()
    targets = [target for target, (_, recipe) in shell.rules_of(makefile).items() if recipe and target not in phony]
    return [step.place(str(folder / name)) for name in included], [step.place(str(folder / name)) for name in targets]


def _folder_of(step: Invocation) -> Path:
    return step.place(_value_of(step.tool, "--prefix", "--cwd", "--dir", "-C") or ".")


def _makefile(tool: Sequence[str], folder: Path, read: Reader) -> str:
    names = [named] if (named := _value_of(tool, "-f", "--file")) else MAKEFILES
    return next(filter(None, (read(folder / name) for name in names)), "")


def _value_of(tool: Sequence[str], *flags: str) -> str:
    for word, following in zip(tool, [*tool[1:], ""], strict=True):
        if word.partition("=")[0] in flags:
            return word.partition("=")[2] or following
    return ""


def _package_scripts(tool: Sequence[str], manifest: str) -> list[str]:
    try:
        known = dict(json.loads(manifest)["scripts"])
    except (ValueError, TypeError, KeyError, RecursionError):
        return []
    name = next((word for word in ("test" if word == "t" else word for word in tool[1:]) if word in known), None)
    return [str(known[step]) for step in (f"pre{name}", name, f"post{name}") if name and step in known]
