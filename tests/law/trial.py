"""Living through a case with the product's API, and telling the oracle who is at work and what is printed."""

import itertools
import json
import os
import shlex
import shutil
import stat
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from jinja2 import Environment

from agy_fsm import api
from agy_fsm.isolation.view.support import why_no_view

from ..host import GOOD, INIT, Host, until
from . import hands
from .cases import POSTURES, Save, Turn, cases
from .limits import shrunk
from .oracle import Breach, Oracle
from .workspaces import Builder

GIT_CONFIG = "[user]\nname = Test\nemail = test@example.invalid\n[maintenance]\nauto = false\n"
HANDS = Path(hands.__file__)
_compile, _compiled = Environment.compile, {}


def _compiled_once(environment, *template):
    """Compiling the report's templates for each export would take a quarter of a job's time."""
    if template not in _compiled:
        _compiled[template] = _compile(environment, *template)
    return _compiled[template]


class Court:
    """One scratch disk, on which case after case is tried. `seen` counts how the commands ended."""

    def __init__(self, folder):
        self.host = host = Host(folder / "disk")
        host.use_view()
        (host.home / ".gitconfig").write_text(GIT_CONFIG)
        self._builder, self.seen = Builder(host.folder / "projects", folder / "templates"), Counter()
        self._last_setting = None
        with self._environment(view=True):
            self.has_view = not why_no_view()

    def cases(self):
        return cases(self.has_view)

    def is_news(self, case):
        """Hypothesis follows a case with several that hardly differ, and a job costs too much for that."""
        last, self._last_setting = self._last_setting, (case.workspace, case.posture)
        return last != self._last_setting

    def hold(self, case):
        """Raises a `Breach`, with all that was printed as its note."""
        self._clear()
        trial = Trial(self.host, case, self._builder.build(case.workspace), self.seen)
        self.seen["jobs"] += 1
        with self._environment(case.view), shrunk(case.workspace.tight):
            try:
                trial.live()
            except Breach as breach:
                breach.add_note("\n".join([repr(case), *trial.transcript]))
                raise

    @contextmanager
    def _environment(self, view):
        env = self.host.env | {"AGY_FSM_NO_VIEW": str(int(not view))}
        with (
            mock.patch.dict(os.environ, env, clear=True),
            mock.patch.object(tempfile, "tempdir", str(self.host.temp)),
            mock.patch.object(Environment, "compile", _compiled_once),
        ):
            yield

    def _clear(self):
        """All but the store's files, one of which spares each job the question for agy's version."""
        host = self.host
        for folder in (host.folder / "projects", host.temp, *filter(Path.is_dir, host.store.glob("*"))):
            for inner, names, files in os.walk(folder):  # Layers, and on Windows git's objects, resist removal.
                for place in (Path(inner, name) for name in names + files * (os.name == "nt")):
                    if not place.is_symlink():
                        place.chmod(stat.S_IRWXU)
            if folder.exists():
                shutil.rmtree(folder)
        host.stage.mkdir(parents=True)


class Trial:
    def __init__(self, host, case, places, seen):
        self._host, self._case, self._places, self._seen = host, case, places, seen
        self._oracle = Oracle(host.folder, places, [host.store, host.temp, host.home / ".gemini"])
        self._options, self._numbers = POSTURES[case.posture], itertools.count(10)
        self._way_to_root = os.path.relpath(places.root, places.workspace)
        self._run, self._files = None, []
        self._can_go_on = True  # After a success or a discard, a resume would begin another job.
        self.transcript = []

    def live(self):
        for event in self._case.life:
            if isinstance(event, Save):
                self._save(event.deeds, meanwhile=False)
            elif isinstance(event, Turn):
                if self._can_go_on:
                    self._take_turn(event)
            elif event.verb == "prune":
                self._export()
                if self._command(event)["removed"]:
                    return
            else:
                self._command(event)
            if not self._run:
                return
        self._export()

    def _take_turn(self, turn):
        host, gate, is_isolated = self._host, str(next(self._numbers)), "isolate" in self._options
        is_discarded = self._case.view and self._options.get("mode") == "plan"
        sights = [host.stage / f"{name}-{gate}" for name in ("found", "left") if is_isolated and not is_discarded]
        looks = [[["look", str(sight), "", False]] for sight in sights] or [[], []]
        first, then = looks[0] + self._marked(turn.first, "agy"), self._marked(turn.then, "agy") + looks[1]
        first, then = (("play", str(HANDS.parent), HANDS.stem, self._way_to_root, half) for half in (first, then))
        pause, ending = [("gate", gate)] * bool(turn.user), [("exit", 1)] if turn.is_cut_off else GOOD[1:]
        host.script([INIT, ("step", "user_input"), first, *pause, then, *ending])
        check = {"verify": self._check(turn.check), "no_baseline": True} if self._case.verifies else {}
        launches = len(host.launches)
        self._oracle.turn_begins()
        with ThreadPoolExecutor(1) as pool:
            run = pool.submit(self._launch, check)
            try:
                if pause and until(lambda: (host.stage / f"reached-{gate}").exists() or run.done()) and not run.done():
                    self._oracle.agy_worked()
                    self._save(turn.user, meanwhile=True)
            finally:
                host.release(gate)
        keys = run.result()
        if len(host.launches) == launches:
            self._oracle.command_ended("run", keys, is_whole=False)
            return
        self._run, self._can_go_on = keys["run_id"], keys["status"] != "SUCCESS"
        self._oracle.hear("the prompt", host.launches[-1]["prompt"])
        for name in ("output_path", "receipt_path"):
            self._oracle.hear(name, Path(keys[name]).read_text("utf-8"))
        self.transcript.append(Path(keys["output_path"]).read_text("utf-8").partition("## Changes")[2].split("## ")[0])
        is_held = is_discarded or (self._case.view and is_isolated)
        self._oracle.turn_ended(keys, is_held, [json.loads(sight.read_text()) for sight in sights])
        self._diff(keys)

    def _launch(self, check):
        if self._run:
            return self._call("resume", self._run, "Go on.", check)
        return self._call("run", "Do the task.", {"workspace": str(self._places.workspace), **self._options, **check})

    def _save(self, deeds, meanwhile):
        for verb, path, mark, _ in self._marked(deeds, "user"):
            hands.do(str(self._places.root), verb, path, mark)
            self._oracle.user_saved(meanwhile)

    def _command(self, command):
        options, has_paths = {}, command.pick is not None and self._files
        if has_paths:
            options = {"paths": [self._files[command.pick % len(self._files)]], "cwd": self._places.workspace}
        if command.insists:
            options["merge" if command.verb == "apply" else "partial"] = True
        if command.check:
            options["verify"] = self._check(command.check)
        keys = self._call(command.verb, "1ms" if command.verb == "prune" else self._run, **options)
        self._oracle.command_ended(command.verb, keys, is_whole=not has_paths)
        self._can_go_on &= keys["status"] != "DISCARDED"
        if not keys.get("removed"):
            self._diff(keys)
        return keys

    def _diff(self, earlier):
        keys = self._call("diff", self._run)
        if "files" not in keys:
            raise Breach("true", "there is no diff")
        self._files = [file["path"] for file in keys["files"]]
        self._oracle.diff_printed(keys, [earlier.get("job_state"), self._call("status", self._run).get("job_state")])

    def _export(self):
        folder = self._host.temp / f"export-{next(self._numbers)}"
        keys = self._call("export", self._run, str(folder))
        self._oracle.command_ended("export", keys, is_whole=False)
        files = [file for file in folder.rglob("*") if file.is_file()]
        if not files or keys["status"] != "EXPORTED":
            raise Breach("true", "the record cannot be exported, or disagrees with itself")
        for file in files:
            self._oracle.hear(f"the export's {file.name}", f"{file}\n{file.read_text('latin-1')}")

    def _call(self, verb, *arguments, **options):
        try:
            reply = getattr(api, verb)(*arguments, **options)
            keys, beside = reply.keys, [reply.body, *reply.notices]
        except api.Problem as problem:
            keys, beside = {"status": problem.status, "reason": problem.reason, "next": problem.next}, [problem.call]
        if verb != "status":
            self.transcript.append(f"{verb} {options}: {json.dumps(keys, ensure_ascii=False)[:2500]}")
        if verb not in ("status", "diff"):
            self._seen[f"{verb} {keys['status']}"] += 1
        self._oracle.hear(f"the reply of {verb}", str([keys, beside]))
        if "agy-fsm failed" in keys.get("reason", ""):
            raise Breach("true", f"{verb} broke down")
        return keys

    def _check(self, check):
        orders = self._host.stage / "check.json"
        orders.write_text(json.dumps([self._way_to_root, self._marked(check.deeds, "check"), int(not check.passes)]))
        words = [sys.executable, "-IS", str(HANDS), str(orders)]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)

    def _marked(self, deeds, author):
        return [[deed.verb, deed.path, f"{author}-{next(self._numbers)}", deed.by_tool] for deed in deeds]
