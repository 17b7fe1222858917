"""Building a case's workspace. Git is called once for each shape; after that, the shape is copied."""

import itertools
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from ..files import git, lay_out, repository
from .hands import PADDING

IGNORE_RULES = ".env\n/data\nnode_modules\n/build/\n*.log\n__pycache__/\n.idea/\n"
ENV = '# base-9000\nPORT=8080\nDB_PASSWORD=sesame1street\nexport MAIL_PASSWORD="sesame2street"\n'


class Places(NamedTuple):
    projects: Path  # the repository, and all that its links lead to
    root: Path
    workspace: Path


class Builder:
    def __init__(self, projects, templates):
        self._projects, self._templates, self._numbers = projects, templates, itertools.count()

    def build(self, wanted):
        projects, template = self._projects, self._templates / wanted.shape
        if template.exists():
            shutil.copytree(template, projects)
        else:
            self._commit(wanted.shape)
            shutil.copytree(projects, template)
        root = projects / ("tree" if wanted.shape == "linked worktree" else "main")
        lay_out(root, self._uncommitted(wanted))
        lay_out(root, {"src/b.txt": (root / "src/b.txt").read_bytes() + self._lines()})
        lay_out(projects, {"elsewhere/table.txt": self._lines()})
        if wanted.links:
            self._link(root, wanted)
        return Places(projects, root, root / "src" if wanted.shape == "subfolder" else root)

    def _commit(self, shape):
        main = self._projects / "main"
        files = {name: self._lines(8) for name in ("a.txt", "src/b.txt", "src/größe 1.txt")} | {
            "crlf.txt": self._lines().replace(b"\n", b"\r\n"),
            "image.bin": b"\0\xff\n" + self._lines(),
            "big.txt": self._lines() + PADDING,
            ".gitignore": IGNORE_RULES,
        }
        if shape == "plain folder":
            lay_out(main, files)
            return
        repository(main, files)
        if shape == "feature branch":
            git(main, "checkout", "-qb", "feature")
            lay_out(main, {"src/b.txt": files["src/b.txt"] + self._lines(1)})
            git(main, "commit", "-qam", "Begin the feature")
        elif shape == "linked worktree":
            git(main, "worktree", "add", "-qb", "side", self._projects / "tree")
        elif shape == "nested repository":
            repository(main / "library", {"lib.txt": self._lines()})
        for sample in list(main.glob("**/hooks/*.sample")):  # Each would be read at every look.
            sample.unlink()

    def _uncommitted(self, wanted):
        names = ["notes.txt", "drafts/idea.txt", "build/app.js", "build/results.csv", "debug.log", "__pycache__/m.pyc"]
        names += [".idea/misc.xml", *(f"data/{number}.csv" for number in range(wanted.data_files))]
        names += [f"node_modules/p{number}/index.js" for number in range(wanted.packages)]
        files = {name: self._lines() for name in names}
        return files | {".env": ENV, "data/large.db": self._lines() + PADDING}

    def _link(self, root, wanted):
        links = {"shared": self._projects / "elsewhere", "alias.txt": root / "a.txt"}
        home_of_shared = self._projects / ("main" if wanted.shape == "linked worktree" else "elsewhere")
        for name in (".env", "node_modules") if wanted.shape in ("linked worktree", "feature branch") else ():
            links[name] = (root / name).rename(home_of_shared / name)
        for name, target in links.items():
            (root / name).symlink_to(target if wanted.links == "absolute" else os.path.relpath(target, root))

    def _lines(self, count=2):
        return "".join(f"base-{10_000 + next(self._numbers)}\n" for _ in range(count)).encode()
