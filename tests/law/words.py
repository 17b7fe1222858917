"""The oracle's ears: whether lines that were written for a user name a file."""

import os
import re

_OF_GIT = re.compile(r"/\.git/(?:worktrees/[^/]+/)?(.+)")
_GIT_STATE = re.compile(r"refs/(?:heads/|tags/)?(.+)|(HEAD|config)|hooks/(.+)")


def is_gits(path):
    return bool(_OF_GIT.search(path))


def is_gits_bookkeeping(path):
    """Objects, logs and the index, whose bytes change without meaning anything."""
    return is_gits(path) and not _name_in_git(path)


def _name_in_git(path):
    state = _GIT_STATE.fullmatch(_OF_GIT.search(path)[1])
    return state and state[state.lastindex]


def unnamed(paths, lines, workspace):
    """A folder stands for its files only where the line owns up to leaving some out, or to not having looked."""
    lines = [line.replace("\\", "/") for line in lines]
    summaries = [line for line in lines if re.search(r"and \d+ more|looked through|^unseen ", line)]
    bare_folders = [line for line in lines if line.strip("-` ").endswith("/")]

    def is_named(path):
        if is_gits(path):
            # A commit moves a branch, and is as well named by HEAD.
            names = [_name_in_git(path), f".git/{_OF_GIT.search(path)[1]}", *["HEAD"] * ("/refs/heads/" in path)]
            names += (f"repository {name}" for name in _spellings(path.partition("/.git/")[0] + "/.git", workspace))
            if any(_says(lines, name) for name in names if name):
                return True
        if any(_says(lines, name) for name in _spellings(path, workspace)):
            return True
        folders = (path[: slash.start()] for slash in re.finditer("/", path) if slash.start())
        names = (name for folder in folders for name in _spellings(folder, workspace))
        return any(_says([*summaries, *bare_folders], name, ending="/?") for name in names)

    return sorted(path for path in paths if not is_named(path))


def _spellings(path, workspace):
    return path, os.path.relpath(path, workspace).replace(os.sep, "/")


def _says(lines, name, ending=""):
    holding = [line for line in lines if name in line]
    return any(re.search(rf"(?<![\w./-]){re.escape(name)}{ending}(?![\w/-]|\.\w)", line) for line in holding)
