"""Python environments, which name the project by its absolute path, and so lead from a copy back to the original."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from .steps import LARGEST_READ, steps_of, text_of

_SITE_FOLDERS = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')"
_PROJECT_FILES = ("pyproject.toml", "setup.py")
_PATIENCE = 20  # seconds


def site_folders(command: str, folder: Path, env: Mapping[str, str]) -> set[Path]:
    """Those of the environments that the check names, that are active, or that lie in its folder."""
    steps = steps_of(command, folder, env)
    programs = [step.place(word) for step in steps for word in step.words[:2] if os.path.dirname(word)]
    on_path = [Path(path) for step in steps if (path := shutil.which(step.words[0], path=env.get("PATH")))]
    prefixes = {program.parent.parent for program in (*programs, *on_path)}
    prefixes |= {Path(env[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if env.get(name)}
    prefixes |= {marker.parent for marker in folder.glob("*/pyvenv.cfg")}
    found = {site for prefix in prefixes for site in _sites_in(prefix)}
    return found | _of_the_machine(env) if any((folder / name).exists() for name in _PROJECT_FILES) else found


def editable_sources(site: Path) -> set[Path]:
    """The folders outside it that a site-packages folder makes packages importable from."""
    listings = (*site.glob("*.pth"), *site.glob("*.egg-link"))
    folders = [line.strip() for file in listings for line in text_of(file).splitlines()]
    # An import hook names each package itself, not the folder around it.
    hooks = (text_of(file) for file in site.glob("_*editable*.py"))
    packages = (path for text in hooks for path in re.findall(r"""(?:: |, )['"]([^'"\n]+)['"]""", text))
    folders += [os.path.dirname(re.sub(r"[/\\]__init__\.py$", "", path.replace("\\\\", "\\"))) for path in packages]
    sources = {Path(os.path.realpath(folder)) for folder in folders if os.path.isabs(folder)}
    return {source for source in sources if not source.is_relative_to(site)}


def repoint(venv: Path, redirect: Callable[[str], str]) -> None:
    """Makes a venv that was copied an environment of its own, whose programs run under its own interpreter."""
    patterns = ("*.pth", "*.egg-link", "_*editable*.py", "*.dist-info/direct_url.json")
    listings = (file for site in _sites_in(venv) for pattern in patterns for file in site.glob(pattern))
    for file in (*venv.glob("bin/*"), *venv.glob("Scripts/activate*"), *listings):
        with suppress(OSError, ValueError):
            if file.resolve() == file and file.stat().st_size <= LARGEST_READ:
                text = file.read_bytes().decode()
                if (moved := redirect(text)) != text:
                    file.write_bytes(_with_safe_shebang(moved).encode())


def _with_safe_shebang(script: str) -> str:
    """The kernel would cut the interpreter's path at a space. This is the form that pip writes for such a path."""
    return re.sub(r"\A#!(/.* .*/python[\d.]*)\n", r"""#!/bin/sh\n'''exec' "\1" "$0" "$@"\n' '''\n""", script)


def _sites_in(prefix: Path) -> list[Path]:
    return [*prefix.glob("lib/*/site-packages"), *prefix.glob("Lib/site-packages")]


def _of_the_machine(env: Mapping[str, str]) -> set[Path]:
    """The `python` on PATH may be a version manager's shim, so only it can tell. A venv's is never run here."""
    python = shutil.which("python3", path=env.get("PATH")) or shutil.which("python", path=env.get("PATH"))
    if not python or not os.path.isabs(python) or (Path(python).parents[1] / "pyvenv.cfg").exists():
        return set()
    try:
        done = subprocess.run(
            [python, "-I", "-S", "-c", _SITE_FOLDERS], input=b"", capture_output=True, timeout=_PATIENCE
        )
    except (OSError, subprocess.TimeoutExpired):
        return set()
    return {Path(line) for line in os.fsdecode(done.stdout).splitlines() if os.path.isabs(line)}
