"""Random sequences of runs, cut-offs, resumes, checks that write, the user's edits, and the commands on a job.

They are carried out in a real repository, through the API, and held against `model.py`.
"""

import itertools
import os
import shlex
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from agy_fsm import api

from ..files import ON_WINE, lay_out, repository
from ..host import GOOD, INIT, Host, until
from .model import Job, Patch, lines_of, texts_in

pytestmark = [pytest.mark.git, pytest.mark.sh]

ENV = "API_KEY=only-in-the-env-file\n"
PATHS = st.sampled_from(["a.txt", "a.txt", "src/b.txt", "new/c.txt"])
PLACES = st.integers(0, 11)
EDITS = st.tuples(st.sampled_from(["insert", "replace", "remove", "delete"]), PATHS, PLACES, st.booleans())
ENDINGS = {
    "SUCCESS": GOOD[1:],
    "VERIFY_FAILED": GOOD[1:],
    "NO_TERMINAL_RESULT": [("exit", 1)],
    "HEADLESS_PERMISSION_BLOCKED": [("try_shell", "make")],
    "ABANDONED": [("say", "Working on."), ("hang",)],
}
TURNS = st.fixed_dictionaries(
    {
        "edits": st.lists(EDITS, min_size=1, max_size=3),
        "ending": st.sampled_from(list(ENDINGS)),
        "check_writes": st.none() | PATHS,
        "aside": st.sampled_from([None, None, "tag", "remove .env", "the host writes"]),
    }
)
has_job = precondition(lambda self: self.job)


class JobModel(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.held = ExitStack()
        self.host = host = Host(Path(self.held.enter_context(tempfile.TemporaryDirectory())))
        self.held.callback(host.close)
        self.held.enter_context(mock.patch.dict(os.environ, host.env, clear=True))
        self.held.enter_context(mock.patch.object(tempfile, "tempdir", str(host.temp)))
        self.workspace, self.check, self.numbers = host.workspace, host.folder / "check.sh", itertools.count()
        start = {path: "".join(self.line("base") for _ in range(12)) for path in ("a.txt", "src/b.txt")}
        repository(self.workspace, {**start, ".gitignore": ".env\n"})
        lay_out(self.workspace, {"a.txt": start["a.txt"] + self.line("user"), ".env": ENV})
        self.lines, self.has_env = lines_of(texts_in(self.workspace)), True  # what the workspace must hold
        self.job, self.contested = None, set()  # and the files in which later work may be in the job's way

    def teardown(self):
        self.held.close()

    # agy

    @initialize(isolated=st.booleans(), turn=TURNS)
    def first_run(self, isolated, turn):
        self.run(isolated, turn)

    @precondition(lambda self: not self.job or self.job.succeeded)
    @rule(isolated=st.booleans(), turn=TURNS)
    def run(self, isolated, turn):
        self.job, self.contested = Job(isolated), set()
        self.take_turn(**turn)

    @has_job
    @rule(turn=TURNS)
    def resume(self, turn):
        self.job.begin_turn()
        self.take_turn(**turn)

    def take_turn(self, edits, ending, check_writes, aside):
        job, before = self.job, texts_in(self.job.copy or self.workspace)
        texts, steps = dict(before), []
        for how, path, place, by_command in edits:
            self.edit(texts, how, path, place, "agy")
            steps.append(self.step_to_write(path, texts.get(path), by_command and aside != "the host writes"))
        if aside == "tag" and not job.isolated:
            job.tags.add(tag := self.line("tag").strip())
            steps.append(("shell", f"git tag {tag}"))
        if aside == "remove .env" and self.has_env and not job.isolated:
            self.has_env, job.removed_env = False, True
            steps.append(("shell", "rm .env"))
        check = ""
        if check_writes in texts and ending in ("SUCCESS", "VERIFY_FAILED"):
            self.edit(texts, "insert", check_writes, 0, "check")
            check = self.step_to_write(check_writes, texts[check_writes], by_command=True)[1]
        self.check.write_text(f"{check}\nexit {int(ending == 'VERIFY_FAILED')}", newline="")
        only_file_tools = all(step[0] == "write" for step in steps)

        self.play(steps, ending, host_writes=aside == "the host writes" and (job.isolated or only_file_tools))

        patch = Patch.between(lines_of(before), lines_of(texts))
        job.add_turn(patch)
        assert Patch.parsed(api.diff(job.run_id, turn=True).keys.get("patch", "")) == patch
        if job.isolated:
            job.copy = Path(self.host.launches[-1]["cwd"])
        else:
            self.lines = patch.on(self.lines)

    def play(self, steps, ending, host_writes):
        host, job, gate = self.host, self.job, str(next(self.numbers))
        host.script([INIT, ("step", "user_input"), *steps, ("gate", gate), *ENDINGS[ending]])
        with ThreadPoolExecutor(1) as pool:
            keys = pool.submit(self.launch_and_kill if ending == "ABANDONED" else self.launch)
            until(lambda: (host.stage / f"reached-{gate}").exists() or keys.done())
            if host_writes:
                self.user_adds_a_file()
            host.release(gate)
            keys = keys.result()
        assert keys["status"] == ending, keys
        job.run_id, job.succeeded = keys["run_id"], ending == "SUCCESS"
        shown = api.diff(job.run_id).keys
        assert int(keys["changed_files"]) == shown["changed_files"]
        assert (Path(keys["patch_path"]).read_text() if "patch_path" in keys else "") == shown.get("patch", "")

    def launch(self):
        if self.job.run_id:
            check = {"verify": self.check_command, "no_verify": not self.check_command}
            return api.resume(self.job.run_id, "Go on.", check).keys
        options = {"workspace": str(self.workspace), "isolate": self.job.isolated, "verify": self.check_command}
        return api.run("Do the task.", options | {"no_baseline": bool(self.check_command)}).keys

    def launch_and_kill(self):
        anew = ["Do the task.", "--isolate"] if self.job.isolated else ["Do the task."]
        call = self.host.start(*(["resume", self.job.run_id, "Go on.", "--no-verify"] if self.job.run_id else anew))
        call.until_recorded("Working on.")
        call.kill()
        call.wait()
        return api.status(call.run_id).keys

    # The user

    @rule(how=st.sampled_from(["insert", "replace"]), path=PATHS, place=PLACES)
    def user_edits(self, how, path, place):
        texts = texts_in(self.workspace)
        if path not in texts:
            return
        lines = texts[path].splitlines()
        self.edit(
            texts, how if lines[place % len(lines)].startswith(("base", "user")) else "insert", path, place, "user"
        )
        self.user_saves(path, texts[path])

    def user_adds_a_file(self):
        self.user_saves(f"notes-{next(self.numbers)}.txt", self.line("user"))

    def user_saves(self, path, text):
        self.lines = frozenset(line for line in self.lines if line[0] != path) | lines_of({path: text})
        self.contested.add(path)
        (self.workspace / path).write_text(text, newline="")

    @has_job
    @rule()
    def undo(self):
        job = self.job
        if keys := self.unless_refused(api.undo, job.applied):
            assert keys["status"] == "UNDONE"
            named = {line.partition(":")[0].removeprefix("tag ") for line in keys.get("still_changed", [])}
            assert named == job.tags
            self.lines, self.has_env = job.applied.reversed().on(self.lines), self.has_env or job.removed_env
            job.note_undo()

    @has_job
    @rule(check=st.sampled_from([None, None, "true", "false"]))
    def apply(self, check):
        job, by_git = self.job, self.as_git_applies_the_diff()
        before = texts_in(self.workspace)
        if not (keys := self.unless_refused(lambda run: api.apply(run, verify=check), job.patch)):
            return
        if check == "false":
            assert (keys["status"], texts_in(self.workspace)) == ("VERIFY_FAILED", before)
            return
        assert keys["status"] == "APPLIED"
        if by_git and not job.patch.added & self.lines:
            assert texts_in(self.workspace) == by_git
        self.lines = job.patch.on(self.lines)
        job.note_apply()

    @precondition(lambda self: self.job and self.job.unapplied and self.job.applied == Patch())
    @rule()
    def merge_and_undo(self):
        before = texts_in(self.workspace)
        assert api.apply(self.job.run_id, merge=True).keys["status"] == "APPLIED"
        merged = {(path, line) for path, text in texts_in(self.workspace).items() for line in text.splitlines()}
        assert merged >= self.job.patch.on(self.lines)
        assert api.undo(self.job.run_id).keys["status"] == "UNDONE"
        assert texts_in(self.workspace) == before

    @precondition(lambda self: self.job and len(self.job.patch.paths - self.contested) > 1)
    @rule(place=PLACES, then_apply=st.booleans())
    def one_path_and_then_all(self, place, then_apply):
        job, paths = self.job, sorted(self.job.patch.paths - self.contested)
        if job.patch.paths & self.contested or job.removed_env or job.states not in ({"applied"}, {"unapplied"}):
            return
        path, is_applied = paths[place % len(paths)], job.states == {"applied"}
        verb, part = (api.undo, job.patch.only(path).reversed()) if is_applied else (api.apply, job.patch.only(path))

        keys = verb(job.run_id, paths=[path]).keys

        assert (keys["job_state"], lines_of(texts_in(self.workspace))) == ("partly-applied", part.on(self.lines))
        if then_apply:
            assert api.apply(job.run_id).keys["status"] == "APPLIED"
            self.lines = job.patch.on(self.lines)
            job.note_apply()
        else:
            self.undo()

    @has_job
    @rule()
    def a_path_that_is_not_in_the_job(self):
        for verb in (api.apply, api.undo):
            with pytest.raises(api.Problem, match="Not among the files"):
                verb(self.job.run_id, paths=["stranger.txt"])

    @precondition(lambda self: self.job and self.job.states in ({"applied"}, {"unapplied"}))
    @rule()
    def discard(self):
        run, refused = self.job.run_id, [api.discard]
        if self.job.states == {"unapplied"}:
            assert api.discard(run).keys["job_state"] == api.status(run).keys["job_state"] == "discarded"
            self.job, refused = None, [api.apply, api.undo]
        for verb in refused:
            with pytest.raises(api.Problem, match="Nothing was changed"):
                verb(run)

    @precondition(lambda self: self.job and (self.job.isolated or self.job.succeeded))
    @rule()
    def prune(self):
        runs = set(os.listdir(self.host.store / "runs"))
        kept = set(filter(None, api.prune("1ms").keys.get("kept_unapplied", "").split(",")))
        assert kept == set(os.listdir(self.host.store / "runs")) <= runs
        assert (self.job.run_id in kept) == bool(self.job.unapplied and self.job.unapplied.paths)
        if self.job.run_id not in kept:
            self.job = None

    # What must hold

    @invariant()
    def no_line_is_lost_and_none_is_left_over(self):
        assert lines_of(texts_in(self.workspace)) == self.lines
        env = self.workspace / ".env"
        assert (env.read_text() if env.exists() else None) == (ENV if self.has_env else None)

    @has_job
    @invariant()
    def diff_shows_the_jobs_patch(self):
        assert Patch.parsed(api.diff(self.job.run_id).keys.get("patch", "")) == self.job.patch

    @has_job
    @invariant()
    def job_state_is_the_models(self):
        assert api.status(self.job.run_id).keys["job_state"] in self.job.states

    def unless_refused(self, verb, patch):
        """A refusal needs later work in one of the patch's files, and changes nothing."""
        before = texts_in(self.workspace)
        try:
            return verb(self.job.run_id).keys
        except api.Problem as problem:
            assert (problem.status, texts_in(self.workspace)) == ("REFUSED", before), problem.reason  # noqa: PT017
        assert patch.paths & self.contested
        return None

    def as_git_applies_the_diff(self):
        with tempfile.TemporaryDirectory() as folder:
            lay_out(Path(folder), texts_in(self.workspace))
            patch = api.diff(self.job.run_id).body
            done = subprocess.run(["git", "apply"], cwd=folder, input=patch, capture_output=True)
            return None if done.returncode else texts_in(Path(folder))

    # Making edits

    @property
    def check_command(self):
        return f"sh {shlex.quote(str(self.check))}"

    def line(self, author):
        return f"{author}-{next(self.numbers)}\n"

    def edit(self, texts, how, path, place, author):
        lines = texts.pop(path, "").splitlines(keepends=True)
        if how == "insert" or not lines:
            lines.insert(place, self.line(author))
        elif how == "replace":
            lines[place % len(lines)] = self.line(author)
        elif how == "remove":
            del lines[place % len(lines)]
        if lines and how != "delete":
            texts[path] = "".join(lines)

    def step_to_write(self, path, text, by_command):
        if text is None:
            return "shell", f"rm -f {path}"
        if by_command:
            return "shell", f"mkdir -p ./{os.path.dirname(path)} && printf %s {shlex.quote(text)} > {path}"
        return "write", path, text


TestJobs = JobModel.TestCase
# Shrinking takes minutes.
TestJobs.settings = settings(max_examples=4 if ON_WINE else 12, stateful_step_count=10, phases=[Phase.generate])
