"""What a check would do that a private view cannot serve, or that must not be done from a copy of the workspace."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .steps import NODE_MANAGERS, PYTHONS, Invocation, steps_of, text_of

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
    installs_into: tuple[Path, ...] = ()  # each environment, or a program of it, that would be pointed at the project


def demands_of(command: str, folder: Path, env: Mapping[str, str]) -> Demands:
    steps = steps_of(command, folder, env)
    return Demands(
        next((step.tool[0] for step in steps if _asks_a_service(step)), ""),
        tuple(os.path.normpath(step.folder / path) for step in steps for path in _removed_by(step)),
        tuple(_environment_of(step, steps[:at], env) for at, step in enumerate(steps) if _installs_project(step)),
    )


def _asks_a_service(step: Invocation) -> bool:
    """An image is built from files that the client sends, so only a container's volumes count."""
    name, *arguments = step.tool
    if name not in _CONTAINER_CLIENTS:
        return name in _CLIENTS and "--batch" not in arguments
    volumes = [word for word in arguments if re.match(r"(-v|--volume=)?([./$`]|\w:\\).*:|.*\btype=bind\b", word)]
    if volumes or not (name.endswith("compose") or "compose" in arguments):
        return bool(volumes)
    named = [step.folder / word.rpartition("=")[2] for word in arguments if word.endswith((".yml", ".yaml"))]
    files = named or [file for pattern in _COMPOSE_FILES for file in step.folder.glob(pattern)]
    return any(_RELATIVE_VOLUME.search(text_of(file)) for file in files)


def _removed_by(step: Invocation) -> list[str]:
    name, words = step.tool[0], step.operands
    if name in ("rm", "rimraf", "del-cli", "shx"):
        return words
    if name == "git" and "clean" in words and any(re.fullmatch(r"-\w*[xX]\w*", word) for word in step.tool):
        return words[words.index("clean") + 1 :] or ["*"]
    if name in _CLEANED and "clean" in words:
        return [_CLEANED[name], f"*/{_CLEANED[name]}"]
    return []


def _installs_project(step: Invocation) -> bool:
    """As opposed to packages that it names."""
    tool, words = step.tool, set(step.tool)
    if tool[0] in NODE_MANAGERS:
        return tool[1:] == ["link"] or (bool({"-g", "--global"} & words) and "." in words)
    if tool[0] in PYTHONS:
        return "setup.py" in words and bool({"develop", "install"} & words)
    if tool[0] in ("flit", "maturin", "poetry", "pdm"):
        return bool({"install", "develop", "sync"} & words) and "--no-root" not in words
    if tool[:2] in (["uv", "run"], ["uv", "sync"]):
        return True
    if "pip" not in tool[:2] or not {"install", "sync"} & words or {"--target", "-t", "--dry-run"} & words:
        return False
    listed = (text_of(step.folder / word) for word in tool if word.endswith((".txt", ".in")))
    named = [*tool, *(word for text in listed for word in re.sub(r"#.*", "", text).split())]
    paths = (re.sub(r"^(-e|--editable=)|\[.*\]$", "", word) for word in named)
    return any(re.match(r"\.|.*[/\\]", path) and os.path.isdir(step.folder / path) for path in paths)


def _environment_of(step: Invocation, earlier: Sequence[Invocation], env: Mapping[str, str]) -> Path:
    """The root of the disk stands for the machine's own environment."""
    tool, machines = step.tool, Path(step.folder.anchor)
    activated = [
        each.place(word).parents[1] for each in earlier for word in each.words[1:2] if word.endswith("activate")
    ]
    active = str(activated[-1]) if activated else env.get("VIRTUAL_ENV") or env.get("CONDA_PREFIX")
    if tool[0] in NODE_MANAGERS or "--system" in tool:
        return machines
    if tool[0] == "pip" or tool[0] in PYTHONS:
        if os.path.dirname(step.words[0]):
            return step.place(step.words[0])
        is_made = any({"venv", "virtualenv"} & set(each.tool[:2]) for each in earlier)
        found = active if activated or (is_made and active) else shutil.which(step.words[0], path=env.get("PATH"))
        return step.place(found) if found else machines
    if flag := next((flag for flag in ("-p", "--python") if flag in tool[:-1]), ""):
        return step.place(tool[tool.index(flag) + 1])
    if tool[0] == "uv" and tool[1] != "pip" and "--active" not in tool:
        return step.place(env.get("UV_PROJECT_ENVIRONMENT", ".venv"))
    return step.place(active or ".venv")
