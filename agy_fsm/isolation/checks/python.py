"""Which Python environment a check uses, where that imports from, and whether the check changes it."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .places import Places, WrongCheck, resolved, text_of
from .shell import name_of

SCRIPTS = "Scripts" if os.name == "nt" else "bin"
INTERPRETERS = {"python", "pypy", "py"}
TEST_RUNNERS = {"pytest", "py.test", "coverage", "nose", "nosetests", "behave", "django-admin"}
MANAGERS = {"poetry", "pdm", "pipenv"}
# These read the project's files by their paths, or build an environment of their own, and import nothing of it.
IMPORTING_NOTHING = {"black", "build", "compileall", "flake", "isort", "json.tool", "mypy", "nox", "pip", "pre-commit"}
IMPORTING_NOTHING |= {"py_compile", "pylint", "pyright", "ruff", "tox", "uv", "venv", "virtualenv", "hatch", *MANAGERS}
_SITE_FOLDERS = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')"
_PATIENCE = 20  # seconds


def own_environment(places: Places) -> str:
    """Advice. It takes the name of the user's venv, which git ignores, and spares that venv when `apply` runs it."""
    name = next((marker.parent.name for marker in sorted(places.original.glob("*/pyvenv.cfg"))), ".venv")
    name = name if re.fullmatch(r"\.?\w[\w.-]*", name) else ".venv"
    make = f"python -m venv {name}" if os.name == "nt" else f"test -d {name} || python3 -m venv {name}"
    recipe = f"{make} && {Path(name, SCRIPTS, 'pip')} install -e . pytest && {Path(name, SCRIPTS, 'pytest')}"
    return f"Have the check build an environment in the copy, as `uv run pytest` does, or `{recipe}`"


def tool_words(words: Sequence[str]) -> list[str]:
    """Spells `python -m pip install` as `pip install`."""
    name = name_of(words[0])
    if name in INTERPRETERS and "-m" in words[1:-1] and all(word[:1] == "-" for word in words[1 : words.index("-m")]):
        return list(words[words.index("-m") + 1 :])
    return [name, *words[1:]]


def environment_made(tool: Sequence[str]) -> str:
    """The folder in which the command builds an environment. Empty if it builds none."""
    if tool[0] in ("venv", "virtualenv") or list(tool[:2]) == ["uv", "venv"]:
        last = tool[-1]
        return ".venv" if list(tool) == ["uv", "venv"] or re.match(r"-|\d", last) else last
    return ".venv" if list(tool[:2]) in (["uv", "sync"], ["uv", "run"]) else ""


def installs_project(tool: Sequence[str], folder: Path) -> bool:
    """Whether the command installs the code in a folder, as opposed to packages that it names."""
    if tool[0] in INTERPRETERS:
        return "setup.py" in tool and bool({"develop", "install"} & set(tool))
    if tool[0] in ("flit", "maturin", "poetry", "pdm"):
        return bool({"install", "develop", "sync"} & set(tool)) and "--no-root" not in tool
    if "pip" not in tool[:2] or not {"install", "sync"} & set(tool) or {"--target", "-t", "--dry-run"} & set(tool):
        return False
    listed = (text_of(folder / word) for word in tool if word.endswith((".txt", ".in")))
    words = [*tool, *(word for text in listed for word in re.sub(r"#.*", "", text).split())]
    paths = (re.sub(r"^(-e|--editable=)|\[.*\]$", "", word) for word in words)
    return any(re.match(r"\.|.*[/\\]", path) and os.path.isdir(folder / path) for path in paths)


def interpreter_of(program: Path) -> Path | None:
    """The Python that a program is, or runs under."""
    name = name_of(program.name)
    if name in INTERPRETERS:
        return program
    # With a space or a great length in its path, the interpreter is on the second line.
    start = re.match(r"""#!(?:/bin/sh\n'''exec' ["']?)?(/[^\n"']*?/(?:python|pypy)[\d.]*)\b""", text_of(program)[:4096])
    if start:
        return Path(start[1])
    beside = (program.with_name(python) for python in ("python", "python3", "python.exe"))
    return next(filter(os.path.exists, beside), None) if name in TEST_RUNNERS else None


def check_imports(python: Path, search_path: Sequence[Path], folder: Path, places: Places) -> None:
    """Raises `WrongCheck` if an editable install leads to the original, and `search_path` does not come before it."""
    sources = {source for site in _site_folders(python, places) for source in _editable_sources(site)}
    needed = sorted(
        places.copy / source.relative_to(places.original)
        for source in sources
        if source.is_relative_to(places.original) and places.in_original(source)
    )
    if set(needed) <= set(map(resolved, search_path)):
        return
    prefix = shlex.quote(os.pathsep.join(os.path.relpath(source, folder) for source in needed))
    raise WrongCheck(
        f"would test the original, not the copy: {python} has it as an editable install",
        f"Set PYTHONPATH={prefix} in the check, which puts the copy first",
    )


def _site_folders(python: Path, places: Places) -> list[Path]:
    prefix = python.parent.parent
    if (prefix / "pyvenv.cfg").exists() or places.in_copy(python):  # What agy could have written is never run.
        return [*prefix.glob("lib/*/site-packages"), *prefix.glob("Lib/site-packages")]
    try:  # It may be a version manager's shim, so only it can tell.
        question = [str(python), "-I", "-S", "-c", _SITE_FOLDERS]
        done = subprocess.run(question, cwd=places.original, input=b"", capture_output=True, timeout=_PATIENCE)
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [Path(line) for line in os.fsdecode(done.stdout).splitlines() if os.path.isabs(line)]


def _editable_sources(site: Path) -> set[Path]:
    """The folders outside it that a site-packages folder makes packages importable from."""
    listings = (*site.glob("*.pth"), *site.glob("*.egg-link"))
    folders = [line.strip() for file in listings for line in text_of(file).splitlines()]
    # An import hook names each package itself, not the folder around it.
    hooks = (text_of(file) for file in site.glob("_*editable*.py"))
    packages = (path for text in hooks for path in re.findall(r"""(?:: |, )['"]([^'"\n]+)['"]""", text))
    folders += [os.path.dirname(re.sub(r"[/\\]__init__\.py$", "", path.replace("\\\\", "\\"))) for path in packages]
    return {Path(os.path.realpath(folder)) for folder in folders if os.path.isabs(folder)}
