"""Build tools that would hand their work to a daemon outside the view, where the same path holds the real files."""

import os
from collections.abc import Mapping
from pathlib import Path

_GRADLE_FILES = ("gradlew", "settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")


def without_daemons(env: Mapping[str, str], workspace: Path) -> dict[str, str]:
    """Adds what turns a tool's daemon off, if the project uses that tool."""
    env = dict(env)
    if _uses(workspace, _GRADLE_FILES):
        env["GRADLE_OPTS"] = f"{env.get('GRADLE_OPTS', '')} -Dorg.gradle.daemon=false".lstrip()
    if _uses(workspace, ("nx.json",)):
        env["NX_DAEMON"] = "false"
    return env


def _uses(workspace: Path, files: tuple[str, ...]) -> bool:
    """Looks around the workspace and one level into it, as for an app's `android` folder."""
    try:
        inner = [Path(entry.path) for entry in os.scandir(workspace) if entry.is_dir(follow_symlinks=False)]
    except OSError:
        inner = []
    folders = (workspace, *workspace.parents, *inner)
    return any(os.path.exists(folder / name) for folder in folders for name in files)
