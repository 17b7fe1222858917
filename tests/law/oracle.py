"""The law. It knows the disk, who was at work on it when, and what the product printed. It imports none of the product.

1. named: a run's handoff names all that the run changed, and a run that is held in a view changes nothing.
2. restored: after `undo`, each file is as it would be without the job, or the reply names it.
3. delivered: after `apply`, what agy did in its copy is in the workspace, or the reply names it.
4. kept: a line of the user's leaves the disk only as `diff` showed, or for a set-aside folder that the reply names.
5. masked: no planted secret is in a reply, a handoff, a receipt, a prompt or an export.
6. true: `job_state`, and each file's state, agree with the disk.
7. untouched: a refusal and a command that only reads change nothing, and none writes git's refs or the user's home.
"""

import posixpath
import re
from pathlib import Path
from typing import NamedTuple

from .disk import differences, marks_in, marks_of, of_the_job, scan
from .words import is_gits, is_gits_bookkeeping, unnamed

SECRET = re.compile(r"sesame\d+street")


class Breach(Exception):
    def __init__(self, clause, what):
        super().__init__(f"{clause}: {what}")
        self.clause = clause


def demand_none(clause, offenders, what):
    if offenders:
        raise Breach(clause, f"{what}: {sorted(offenders)}")


def lines_in(keys, *names):
    values = (keys.get(name, []) for name in names or keys)
    return [str(line) for value in values for line in (value if isinstance(value, list) else [value])]


class Blend(NamedTuple):
    """A file that both the user and the job wrote. Without the job it would have these lines, in whatever order."""

    marks: frozenset


class Oracle:
    def __init__(self, scratch, places, products_own):
        """`products_own` are the folders in which the product and agy may write as they like."""
        self._scratch, self._places = scratch, places
        self._free = tuple(f"{folder.as_posix()}/" for folder in (*products_own, places.projects))
        self._disk, self._files = {}, {}
        self._look()
        self._without_job = dict(self._files)
        self._excuses = []  # the lines that have named what stays of a job that is out of the workspace
        self._removed_by_user, self._saved_by_user = set(), set()  # marks, and paths
        self._left_in_copy = []  # the lines in which an apply has named what it did not bring
        self._left_by_checks = set()  # the paths that a rollback left changed, from which a later turn starts
        self._shown = {}  # what `diff` printed last
        self._first_sight = self._last_sight = None  # of agy's, in its copy
        self._removed_in_copy = set()  # during a turn; between two, what is no longer ignored may be taken away

    # Who was at work

    def turn_begins(self):
        self._before_turn, self._by_turn = self._files, set()

    def agy_worked(self):
        self._by_turn |= self._look()

    def user_saved(self, meanwhile):
        before = self._files
        for path in self._look():
            old, new, expected = before.get(path), self._files.get(path), self._without_job.get(path)
            self._saved_by_user.add(path)
            self._removed_by_user |= marks_of(old) - marks_of(new)
            if expected == old and not meanwhile:
                self._without_job[path] = new
                continue
            # What is saved during a turn may be taken for agy's, so the clause "kept" speaks for those lines.
            added = frozenset() if meanwhile else marks_of(new) - marks_of(old)
            starts_afresh = old and not marks_of(old) & marks_of(new)
            self._without_job[path] = Blend(added if starts_afresh else added | marks_of(expected))

    def turn_ended(self, keys, is_held, sights):
        """`sights` are the copy's files as agy found them and as it left them, if it worked in one."""
        self.agy_worked()
        changed = self._by_turn & differences(self._before_turn, self._files)
        demand_none("named", changed if is_held else (), "changed from inside a view")
        account = self._account_in(keys)
        changed &= differences(self._without_job, self._files)  # A turn may take back what an earlier one did.
        self._demand_named("named", changed, account, "the handoff is silent on")
        if sights:
            found, left = ({f"{self._places.root.as_posix()}/{path}": it[path] for path in it} for it in sights)
            self._first_sight, self._last_sight = self._first_sight or found, left
            self._removed_in_copy |= found.keys() - left.keys()
            in_the_copy = differences(found, left) & differences(self._first_sight, left)
            in_the_copy -= self._saved_by_user  # That may show through a layer.
            self._demand_named("named", in_the_copy, account, "the handoff is silent on the copy's")
            self._excuses += account

    def command_ended(self, verb, keys, is_whole):
        before, status = self._files, keys["status"]
        changed = self._look()
        if status not in ("APPLIED", "UNDONE", "VERIFY_FAILED"):
            demand_none("untouched", changed, f"{verb} said {status}, and changed")
            return
        of_git = {path for path in changed if is_gits(path) and not re.search("/hooks/|/config$", path)}
        demand_none("untouched", of_git, f"{verb} wrote")
        self._demand_kept(verb, before, keys)
        # The user may have done to a file just what the job had, and then it is reversed once more.
        redone = [name for name in lines_in(keys, "unproven") if self._place_of(name) in self._saved_by_user]
        left = [*lines_in(keys, "still_changed"), *redone * (self._shown.get("job_state") == "unapplied")]
        self._excuses += left
        self._excuses += re.findall(r"Changed during the check: (.*?)\.(?: |$)", keys.get("reason", ""))
        self._left_in_copy += lines_in(keys, "left_in_copy", "conflict")
        if status == "VERIFY_FAILED":
            self._demand_named("restored", changed, left, "the rollback is silent on")
            self._left_by_checks |= changed
        elif status == "UNDONE" and is_whole:
            self._demand_named("restored", self._not_restored(), left, "undo is silent on")
        elif status == "APPLIED" and keys["job_state"] == "applied" and is_whole and self._last_sight:
            self._demand_named("delivered", self._not_delivered(), self._left_in_copy, "apply is silent on")

    # What the product said

    def hear(self, source, text):
        demand_none("masked", set(SECRET.findall(text)), f"{source} holds")

    def diff_printed(self, keys, other_states):
        self._shown, state = keys, keys.get("job_state")
        demand_none("true", {*other_states} - {state, None}, f"diff says {state}, and another command")
        states = {self._place_of(file["path"]): file["state"] for file in keys["files"]}
        out = {path for path in states if states[path] in ("unapplied", "discarded")}
        odd = {"applied": out, "unapplied": states.keys() - out, "discarded": states.keys() - out}.get(state)
        demand_none("true", odd, f"the job is {state}, but not")
        not_restored = self._not_restored()
        if state not in ("unapplied", "discarded"):
            not_restored &= out
        self._demand_named("true", not_restored, self._excuses, f"the job is {state}, but the disk has its change to")
        for path in (path for path in states if states[path] == "applied"):
            missing = of_the_job(self._marks_shown("+", path)) - marks_of(self._files.get(path)) - self._removed_by_user
            demand_none("true", missing, f"{path} is applied, but lacks")
            is_the_jobs_alone = path not in self._saved_by_user | self._left_by_checks
            if is_the_jobs_alone and self._files.get(path) == self._without_job.get(path):
                raise Breach("true", f"{path} is applied, but is as it was")

    # The clauses' parts

    def _look(self):
        """The paths of the projects that changed since the last look."""
        disk, inside = scan(self._scratch), f"{self._places.projects.as_posix()}/"
        changed = differences(self._disk, disk)
        if self._disk:
            demand_none("untouched", {path for path in changed if not path.startswith(self._free)}, "written")
        self._disk, self._files = disk, {path: file for path, file in disk.items() if path.startswith(inside)}
        return {path for path in changed if path.startswith(inside)}

    def _demand_named(self, clause, paths, lines, what):
        paths = (path for path in paths if not is_gits_bookkeeping(path))
        demand_none(clause, unnamed(paths, lines, self._places.workspace), what)

    def _demand_kept(self, verb, before, keys):
        gone = set().union(*map(marks_of, before.values())).difference(*map(marks_of, self._files.values()))
        gone -= of_the_job(gone) | self._removed_by_user  # git may have brought the latter back
        aside = tuple(Path(place).as_posix() for place in lines_in(keys, "set_aside"))
        set_aside = set().union(*(file.marks for path, file in self._disk.items() if path.startswith(aside)))
        listed = {self._place_of(file["path"]) for file in self._shown["files"]}
        for path, file in before.items():
            lost = file.marks & gone
            if keys["status"] == "APPLIED" and path in listed:
                shown = self._marks_shown("-", path)
                lost = lost - shown if shown | self._marks_shown("+", path) else ()  # A binary file shows no lines.
            if lost:
                demand_none("kept", lost - set_aside, f"{verb} took from {path}, and set nothing aside")
                if "all else that was replaced" not in keys["reason"]:
                    self._demand_named("kept", [path], lines_in(keys), f"{verb} does not say that it set aside")

    def _not_restored(self):
        def is_restored(now, expected):
            if isinstance(expected, Blend):
                return marks_of(now) >= expected.marks and not of_the_job(marks_of(now))
            return now == expected

        paths = self._files.keys() | self._without_job.keys()
        return {path for path in paths if not is_restored(self._files.get(path), self._without_job.get(path))}

    def _not_delivered(self):
        written = {path: of_the_job(marks_in(text)) - self._removed_by_user for path, text in self._last_sight.items()}
        missing = {path for path, marks in written.items() if marks - marks_of(self._files.get(path))}
        removed = (self._first_sight.keys() & self._removed_in_copy) - self._last_sight.keys() - self._saved_by_user
        # A link may stand in a file's place, and the check may have made it anew.
        still_there = (path for path in removed if path in self._files and self._files[path].kind != "link")
        return missing | {path for path in still_there if not of_the_job(self._files[path].marks)}

    def _marks_shown(self, sign, path):
        name = path.removeprefix(f"{self._places.root.as_posix()}/")
        sections = re.split(r"(?m)^diff --git ", self._shown.get("patch", ""))
        text = "".join(section for section in sections if section.partition("\n")[0].endswith(f" b/{name}"))
        return marks_in(" ".join(line for line in text.splitlines() if line.startswith(sign)))

    def _account_in(self, keys):
        """The handoff's section on changes. The rest of it quotes the steps, which would name a file too easily."""
        handoff = Path(keys["output_path"]).read_text("utf-8")
        section = handoff.partition("\n## Changes\n")[2].partition("\n## ")[0]
        unseen = section.partition("Not looked through:\n\n")[2].partition("\n\n")[0]
        return [*section.splitlines(), *(f"unseen {line}" for line in unseen.splitlines())]

    def _place_of(self, shown):
        return posixpath.normpath(f"{self._places.workspace.as_posix()}/{shown}")
