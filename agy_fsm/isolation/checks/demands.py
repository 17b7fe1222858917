"""What a check would do that a private view cannot serve as it is."""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from . import node, python, scripts, shell
from .places import resolved, text_of

# Each leaves the work to a server that may be running already, and that finds the project by its path.
_CLIENTS = {"bazel", "bazelisk", "buck", "dmypy", "mvnd", "sbtn"}
_CONTAINER_CLIENTS = {"docker", "podman", "nerdctl", "docker-compose", "podman-compose"}
_COMPOSE_FILES = ("compose*.y*ml", "docker-compose*.y*ml")
_RELATIVE_VOLUME = re.compile(r"""(?m)(?:^\s*-|\[|source:|device:)\s*["']?(?:\.\.?|\$\{?PWD\b[^/:\s]*)(?:[/:"']|$)""")
# What a build tool's `clean` removes.
_CLEANED = {"mvn": "target", "mvnw": "target", "cargo": "target", "gradle": "build", "gradlew": "build"}


class Demands(NamedTuple):
    client: str = ""  # a program that has a service outside the view read the files
    removed: tuple[str, ...] = ()  # patterns for absolute paths


class _Step(NamedTuple):
    tool: list[str]
    folder: Path


def demands_of(command: str, folder: Path, env: Mapping[str, str]) -> Demands:
    steps = list(islice(_steps(command, folder, dict(env), depth=0), scripts.MOST_COMMANDS))
    client = next((step.tool[0] for step in steps if _asks_a_service(step)), "")
    return Demands(client, tuple(os.path.normpath(step.folder / path) for step in steps for path in _removed_by(step)))


def _steps(text: str, folder: Path, env: dict[str, str], depth: int) -> Iterator[_Step]:
    for command in shell.commands(text) if depth <= scripts.DEEPEST else []:
        known = env | {"PWD": str(folder)}
        words = [shell.expanded(word, known) for word in command.words]
        if not words:
            env = env | {name: shell.expanded(value, known) for name, value in command.assignments.items()}
        elif words[0] in ("cd", "pushd"):
            folder = resolved(folder / words[-1]) if os.path.isdir(folder / words[-1]) else folder
        else:
            tool = python.tool_words(words[1:] if words[1:] and words[0] in ("sudo", *node.RUNNERS) else words)
            yield _Step(tool, folder)
            for script in scripts.run_by(tool, folder, folder / words[0] if os.path.dirname(words[0]) else None):
                yield from _steps(*script, env, depth + 1)


def _asks_a_service(step: _Step) -> bool:
    """An image is built from files that the client sends, so only a container's volumes count."""
    name, *arguments = step.tool
    if name not in _CONTAINER_CLIENTS:
        return name in _CLIENTS and "--batch" not in arguments
    volumes = [word for word in arguments if re.match(r"(-v|--volume=)?[./$`].*:|.*\btype=bind\b", word)]
    if volumes or not (name.endswith("compose") or "compose" in arguments):
        return bool(volumes)
    named = [step.folder / word.rpartition("=")[2] for word in arguments if word.endswith((".yml", ".yaml"))]
    files = named or [file for pattern in _COMPOSE_FILES for file in step.folder.glob(pattern)]
    return any(_RELATIVE_VOLUME.search(text_of(file)) for file in files)


def _removed_by(step: _Step) -> list[str]:
    name, words = step.tool[0], scripts.operands(step.tool)
    if name in ("rm", "rimraf", "del-cli", "shx"):
        return words
    if name == "git" and "clean" in words and any(re.fullmatch(r"-\w*[xX]\w*", word) for word in step.tool):
        return words[words.index("clean") + 1 :] or ["*"]
    if name in _CLEANED and "clean" in words:
        return [_CLEANED[name], f"*/{_CLEANED[name]}"]
    return []
