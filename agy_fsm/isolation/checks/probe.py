"""Following a check command by command, without running it, to find where it would fail or leave the copy."""

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import node, python, scripts, shell
from .places import Places, WrongCheck, resolved, text_of

_TASK_RUNNERS = {"just", "task", "invoke"}  # We cannot read what these run.
# These make no file that a later command could need.
_INERT = {":", "[", "[[", "cat", "cd", "echo", "exit", "false", "grep", "ls", "printf", "pwd", "set", "test", "true"}
_INERT |= {".", "source", "black", "flake", "mypy", "ruff", *python.TEST_RUNNERS}
_RELATIVE_PATHS = "Use paths that are relative to the workspace"


def rehearse(command: str, places: Places, folder: Path, env: Mapping[str, str], path_before: str) -> None:
    """Raises `WrongCheck`. The command and `env` are redirected already, and `path_before` is PATH as it was."""
    _Shell(places, folder, dict(env), path_before, _Progress()).run(command)


@dataclass
class _Progress:
    """What the commands so far have done to the copy."""

    commands: int = 0
    may_have_built: bool = False
    has_modules: bool = False
    has_managed_environment: bool = False
    environments: list[Path] = field(default_factory=list)


@dataclass
class _Shell:
    places: Places
    folder: Path
    env: dict[str, str]
    path_before: str
    progress: _Progress
    depth: int = 0
    optional: bool = False
    in_package_script: bool = False

    def run(self, text: str) -> None:
        for command in shell.commands(text) if self.depth <= scripts.DEEPEST else []:
            self.progress.commands += 1
            if self.progress.commands > scripts.MOST_COMMANDS:
                return
            known = self.env | {"PWD": str(self.folder)}
            assigned = {name: shell.expanded(value, known) for name, value in command.assignments.items()}
            words = [shell.expanded(word, known) for word in command.words]
            for word in (*words, *assigned.values()):
                self._check_stays_in_copy(word)
            if not words:
                self.env |= assigned
            elif words[0] in ("cd", "pushd", ".", "source") and words[1:]:
                self._change_shell(words, command.optional)
            else:
                replace(self, env=self.env | assigned, optional=self.optional or command.optional)._start(words)

    def _inner(self, text: str, folder: Path | None = None) -> None:
        replace(self, folder=folder or self.folder, env=dict(self.env), depth=self.depth + 1).run(text)

    def _check_stays_in_copy(self, word: str) -> None:
        searched = self.env.get("PATH", "").split(os.pathsep)
        for path in {word, *re.split(f"[={os.pathsep}]", word)} - {"", *searched}:
            if self.places.in_original(self.folder / path):
                raise WrongCheck(f"would test the original, not the copy: {path} leads back to it", _RELATIVE_PATHS)

    def _change_shell(self, words: list[str], optional: bool) -> None:
        path = self.folder / words[-1 if words[0] == "cd" else 1]
        if not optional:
            self._check_is_there(path)
        if words[0] in ("cd", "pushd"):
            self.folder = resolved(path) if os.path.isdir(path) else self.folder
        elif path.name != "activate":
            inner = replace(self, depth=self.depth + 1)
            inner.run(text_of(path))
            self.env, self.folder = inner.env, inner.folder
        elif self.places.in_copy(path) and self._names_original(path) and not self._is_built(path):
            reason = f"would test the original, not the copy: {words[1]} was copied, and activates the original's venv"
            raise WrongCheck(reason, python.own_environment(self.places))
        elif os.path.exists(path) or self._is_built(path):
            search_path = os.pathsep.join([str(path.parent), self.env.get("PATH", "")])
            self.env |= {"VIRTUAL_ENV": str(path.parent.parent), "PATH": search_path}

    def _start(self, words: list[str]) -> None:
        tool = python.tool_words(words)
        made = python.environment_made(tool)
        program = self._find(words[0], any_will_do=bool(made) and tool[0] != "uv")
        self._check_installation(tool, program)
        if made:
            self._make_environment(made, anew="--clear" in tool)
        self._check_modules(tool, program)
        if program and tool[0] not in python.IMPORTING_NOTHING:
            self._check_python(program)
        self._follow(tool, program)
        self.progress.may_have_built |= tool[0] not in _INERT

    def _make_environment(self, name: str, anew: bool) -> None:
        """Over a venv that is there already, its programs stay as they are, and name the interpreter that they did."""
        folder = resolved(self.folder / name)
        if not (anew or self._is_built(folder)) and self._names_original(folder / python.SCRIPTS / "activate"):
            reason = f"would test the original, not the copy: the programs in {name} run under the original's Python"
            raise WrongCheck(reason, f"Take {name} out of .worktreeinclude")
        self.progress.environments.append(folder)

    def _find(self, name: str, any_will_do: bool = False) -> Path | None:
        """The program that would start. None if there is none, or if the check itself will have installed it."""
        if os.path.dirname(name):
            self._check_is_there(self.folder / name)
            return None if self._is_built(self.folder / name) else self.folder / name
        search_path = [self.folder / entry for entry in self.env.get("PATH", os.defpath).split(os.pathsep)]
        if self._is_built(search_path[0]):
            return None
        found = shutil.which(name, path=os.pathsep.join(map(str, search_path)))
        before = shutil.which(name, path=self.path_before)
        if before and not (any_will_do and found) and resolved(Path(before)).is_relative_to(self.places.original):
            twin = self.places.copy / resolved(Path(before)).relative_to(self.places.original)
            ahead = search_path[: search_path.index(twin.parent)] if twin.parent in search_path else []
            # The copy lacks it, so another program of that name would run, or none.
            if not (found and Path(found).parent in ahead) and not self._is_built(twin):
                self._check_is_there(twin, whatever_was_built=True)
        if found and not any_will_do and self.places.in_original(Path(found)):
            raise WrongCheck(
                f"would test the original, not the copy: {found} leads back to it", python.own_environment(self.places)
            )
        return Path(found) if found else None

    def _check_is_there(self, path: Path, whatever_was_built: bool = False) -> None:
        if self.optional or (self.progress.may_have_built and not whatever_was_built):
            return
        if not (missing := self.places.left_behind(path)):
            return
        reason = f"cannot run in the copy, which lacks the ignored {missing}"
        if any((folder / "pyvenv.cfg").exists() for folder in (self.places.original / missing).parents):
            raise WrongCheck(reason, python.own_environment(self.places))
        raise WrongCheck(reason, "Have the check build it first, or list it in .worktreeinclude")

    def _is_built(self, path: Path) -> bool:
        return any(map(resolved(path).is_relative_to, self.progress.environments))

    def _names_original(self, file: Path) -> bool:
        return str(self.places.original) in text_of(file).replace(str(self.places.copy), "")

    def _check_installation(self, tool: list[str], program: Path | None) -> None:
        """Installing the copy into an environment that outlives it would break that environment."""
        active = self.env.get("VIRTUAL_ENV") or self.env.get("CONDA_PREFIX")
        if tool[0] in node.MANAGERS and ("link" in tool[1:2] or ({"-g", "--global"} & set(tool) and "." in tool)):
            raise WrongCheck(
                f"would point {tool[0]}'s global link at the copy, which `prune` removes", "Take that step out"
            )
        if tool[0] == "uv" and tool[1:2] in (["run"], ["sync"]):
            target = active if "--active" in tool else self.env.get("UV_PROJECT_ENVIRONMENT")
        elif not python.installs_project(tool, self.folder):
            return
        elif tool[0] == "pip" or tool[0] in python.INTERPRETERS:
            target = str(python.interpreter_of(program) or program) if program else None
        else:
            target = "the system's Python" if "--system" in tool else active
        if target and ("--system" in tool or not self.places.in_copy(self.folder / target)):
            reason = (
                f"would install the copy into the environment of {target}, which would then no longer use your code"
            )
            raise WrongCheck(reason, python.own_environment(self.places))

    def _check_modules(self, tool: list[str], program: Path | None) -> None:
        self.progress.has_modules |= node.installs(tool)
        if self.progress.has_modules or self.optional or tool[0] in _INERT:
            return
        if modules := node.modules_left_behind(self.folder, self.places):
            passes_on = tool[0] in (*node.MANAGERS, *scripts.SHELLS)
            needed = tool[0] in node.RUNNERS or (self.in_package_script and not passes_on)
            if needed or (tool[0] == "node" and node.imports_from(modules, tool[1:], self.folder)):
                raise node.lacking_modules(tool[0])
            if tool[0] in node.MANAGERS and any(os.path.exists(modules / ".bin" / word) for word in tool[1:3]):
                raise node.lacking_modules(" ".join(tool[:3]))
        elif self.in_package_script and not program and node.declares_packages(self.folder):
            searched = (folder / "node_modules" for folder in (self.folder, *self.folder.parents))
            if not any(map(os.path.isdir, searched)):
                raise node.lacking_modules(tool[0])

    def _check_python(self, program: Path) -> None:
        interpreter = python.interpreter_of(program)
        if interpreter is None and re.match(r"#!\S*/env +python", text_of(program)):
            interpreter = self._find("python3")
        if interpreter is None:
            return
        if self.places.in_original(interpreter):
            reason = f"would test the original, not the copy: {program.name} runs under {interpreter}"
            raise WrongCheck(reason, python.own_environment(self.places))
        search_path = [self.folder / entry for entry in self.env.get("PYTHONPATH", "").split(os.pathsep) if entry]
        for entry in search_path:
            self._check_stays_in_copy(str(entry))
        python.check_imports(interpreter, search_path, self.folder, self.places)

    def _follow(self, tool: list[str], program: Path | None) -> None:
        """Goes on into what the command runs in its turn."""
        name, operands = tool[0], scripts.operands(tool)
        if name in python.MANAGERS:
            self._follow_manager(name, operands)
        elif name in _TASK_RUNNERS and "VIRTUAL_ENV" in self.env:
            self._inner("python")
        elif name in (*scripts.SHELLS, *python.INTERPRETERS, "node") and operands and not scripts.is_inline(tool):
            self._check_is_there(self.folder / operands[0])
        caller = replace(self, in_package_script=self.in_package_script or name in node.MANAGERS)
        for script in scripts.run_by(tool, self.folder, program if program and self.places.in_copy(program) else None):
            caller._inner(*script)

    def _follow_manager(self, name: str, operands: list[str]) -> None:
        """These keep an environment for each project path, so the copy starts with none."""
        self.progress.has_managed_environment |= operands[:1] in (["install"], ["sync"])
        if operands[:1] != ["run"] or not operands[1:] or self.progress.has_managed_environment:
            return
        if "VIRTUAL_ENV" in self.env:
            self._start(operands[1:])
        elif (self.folder / ".venv").is_dir():
            self._check_python(self.folder / ".venv/bin/python")
        elif not self.optional:
            raise WrongCheck(
                f"cannot run in the copy, for which {name} has no environment", f"Start it with `{name} install &&`"
            )
