"""What a check needs from `node_modules`."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .places import Places, WrongCheck, text_of

MANAGERS = {"npm", "pnpm", "yarn", "bun"}
RUNNERS = {"npx", "pnpx", "bunx"}
_INSTALLS = {"ci", "cit", "clean-install", "i", "install", "install-ci-test", "install-test", "it"}
_IMPORTED = re.compile(r"""(?:require\(|import\(|from|import) *['"]([@\w][^'"/]*)""")


def installs(tool: Sequence[str]) -> bool:
    verbs = [word for word in tool[1:] if not word.startswith("-")]
    return tool[0] in MANAGERS and (bool(_INSTALLS & set(verbs)) if verbs else tool[0] == "yarn")


def package_folder(tool: Sequence[str], folder: Path) -> Path:
    for flag, value in zip(tool, [*tool[1:], ""], strict=True):
        if flag.partition("=")[0] in ("--prefix", "--cwd", "--dir", "-C"):
            return folder / (flag.partition("=")[2] or value)
    return folder


def scripts(tool: Sequence[str], folder: Path) -> list[str]:
    """The lines of `package.json` that a package manager's command runs."""
    known = _manifest(folder).get("scripts")
    known = known if isinstance(known, dict) else {}
    name = next((word for word in ("test" if word == "t" else word for word in tool[1:]) if word in known), None)
    return [str(known[step]) for step in (f"pre{name}", name, f"post{name}") if name and step in known]


def declares_packages(folder: Path) -> bool:
    return any(_manifest(folder).get(kind) for kind in ("dependencies", "devDependencies"))


def modules_left_behind(folder: Path, places: Places) -> Path | None:
    """The original's `node_modules` that Node would find from this folder, if the copy lacks it."""
    for modules in (place / "node_modules" for place in (folder, *folder.parents)):
        path = places.left_behind(modules)
        installed = (entry.name for entry in (places.original / path).glob("*")) if path else ()
        if any(name == ".bin" or not name.startswith(".") for name in installed):
            return places.original / path
    return None


def imports_from(modules: Path, arguments: Sequence[str], folder: Path) -> bool:
    """Whether `node` with these arguments plainly loads a package from there."""
    sources = (text for word in arguments for text in (word, text_of(folder / word)))
    return "--test" in arguments or any(
        os.path.exists(modules / name) for text in sources for name in _IMPORTED.findall(text)
    )


def lacking_modules(program: str) -> WrongCheck:
    return WrongCheck(
        f"cannot run in the copy: `{program}` needs node_modules, which is not there",
        "Start the check with `npm ci &&`, or list node_modules in .worktreeinclude",
    )


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads(text_of(folder / "package.json"))
    except (ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}
