"""The soak's kills during `apply`, `undo` and `discard`, in the command and in the server, while a user saves files."""

import json
import os
import random
import re
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from unittest import mock

from agy_fsm import api

from ..files import lay_out, repository
from ..host import GOOD, INIT, PATIENCE, Host, until

JOB_SIZES = [12, 60, 200]  # edited files
KILLS_PER_JOB = 8  # the last of them during `discard`
UNTOUCHED = "".join(f"line {number}\n" for number in range(8))
SIGNALS = [signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGTERM, signal.SIGINT]
CHECKS = {"": None, " --verify (passing)": "sleep 0.1", " --verify (failing)": "sleep 0.1; false"}
# A kill comes a random while after the journal has gained so many lines.
LINES_WRITTEN = {"apply": 2, "apply --verify (passing)": 3, "apply --verify (failing)": 5, "undo": 2, "discard": 1}
SAVE = re.compile(r"save \d+\n")
SET_ASIDE = re.compile(r"/[^\s\"=]*/set-aside-\d+")


class CommandLine:
    def __init__(self, host, verb, run, verify=None, paths=()):
        self.process = host.start(verb, run, *paths, *(["--verify", verify] if verify else []))

    def is_at_work(self):
        return self.process.poll() is None

    def said(self):
        return self.process.reply().stdout


class Server:
    """One call to a server of its own, whose user agrees to the check. The SDK's client would hide the process."""

    def __init__(self, host, verb, run, **arguments):
        self.process, self._answer = host.start("mcp", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL), ""
        hello = {"protocolVersion": "2025-11-25", "clientInfo": {"name": "soak", "version": "1"}}
        self._send(id=1, method="initialize", params=hello | {"capabilities": {"elicitation": {}}})
        self.process.stdout.readline()
        self._send(method="notifications/initialized")
        given = {name: value for name, value in arguments.items() if value}
        self._send(id=2, method="tools/call", params={"name": verb, "arguments": {"run": run, **given}})
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def is_at_work(self):
        return self._listener.is_alive()

    def said(self):
        self._listener.join(PATIENCE)
        self.process.communicate(timeout=PATIENCE)
        return self._answer

    def _listen(self):
        with suppress(BrokenPipeError, json.JSONDecodeError):  # It was killed in the middle of a message.
            for message in map(json.loads, self.process.stdout):
                if message.get("method") == "elicitation/create":
                    self._send(id=message["id"], result={"action": "accept", "content": {"allow": True}})
                elif message.get("id") == 2 and "method" not in message:
                    self._answer = json.dumps(message)
                    return

    def _send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")


class KilledJob:
    def __init__(self, host, seed):
        self._host, self._rng, self.tally = host, random.Random(seed), Counter()
        size = JOB_SIZES[seed // 2 % len(JOB_SIZES)]
        self._edited = [f"d{number % 3}/f{number}" for number in range(size)]
        self._old, self._new = (
            dict.fromkeys(self._edited, f"{word}\n{UNTOUCHED}")
            | {f"only-{word}/{number % 3}/{number}": f"{word} {number}\n" for number in range(size // 10)}
            for word in ("old", "new")
        )
        repository(host.workspace, self._old)
        lay_out(host.folder / "new", self._new)
        host.script([INIT, ("shell", f"rm -r only-old && cp -R '{host.folder}/new/.' ."), *GOOD[1:]])
        run = host.call("Do it.", "--mode", "accept-edits", *["--isolate"][: seed % 2])
        self._run, self._journal = run["run_id"], Path(run["receipt_path"]).with_name("journal.md")
        self._saves, self._set_aside, self.story = {}, set(), []

    def play(self):
        rng, state = self._rng, self._true_state()
        for _ in range(KILLS_PER_JOB - 1):
            verb = {"applied": "undo", "unapplied": "apply"}.get(state) or rng.choice(["apply", "apply", "undo"])
            check = rng.choice(list(CHECKS)) if verb == "apply" else ""
            paths = ["d0"] if state in ("applied", "unapplied") and rng.random() < 0.2 else []
            self._kill(verb + check, verify=CHECKS[check], paths=paths)
            state = self._true_state()
            if rng.random() < 0.7:  # Otherwise the next kill hits a command that goes on from this one.
                state = self._finish(state)
        self._hear(self._host.call("undo", self._run).stdout)
        assert self._finish(self._true_state()) == "unapplied"
        self._kill("discard")
        if self._finish(self._true_state()) != "discarded":
            self._hear(self._host.call("discard", self._run).stdout)
        assert self._true_state() == "discarded"
        assert not [file for file in self._host.store.rglob("f0") if "set-aside" not in str(file)], "the copy is left"
        assert api.audit(self._run).keys["agrees"]

    def _kill(self, command, **arguments):
        """The user saves files from before the first line in the journal until after the kill."""
        rng, front_end = self._rng, self._rng.choice([CommandLine, CommandLine, Server])
        cue = self._transitions() + rng.randint(1, LINES_WRITTEN[command])
        sent, call = rng.choice(SIGNALS), front_end(self._host, command.split()[0], self._run, **arguments)
        self._save()
        if command != "discard" and rng.random() < 0.4:
            self._until_a_file_is_replaced(call)
        else:
            self._until_transition(cue, call)
            time.sleep(rng.random() ** 3 * len(self._edited) / (20_000 if command == "discard" else 500))
        if rng.random() < 0.4:
            self._save()
        self.story.append(f"{command} {arguments} in the {front_end.__name__}, {sent.name}")
        if call.is_at_work():
            with suppress(ProcessLookupError):
                os.killpg(call.process.pid, sent)
            self.tally.update(["kills", command, front_end.__name__, sent.name])
        self._save()
        self._hear(call.said())

    def _until_transition(self, number, call):
        while (seen := self._transitions()) < number and call.is_at_work():
            until(lambda seen=seen: self._transitions() > seen or not call.is_at_work())
            if self._rng.random() < 0.4:
                self._save()

    def _until_a_file_is_replaced(self, call):
        """The renames take so little of a command's time that chance seldom hits them."""
        watched = self._host.workspace / self._rng.choice(self._edited[::3])
        before = watched.stat().st_ino
        while watched.stat().st_ino == before and call.is_at_work():
            time.sleep(0.0005)

    def _save(self):
        path, line = self._rng.choice(self._edited), f"save {self.tally['saves']}\n"
        self.tally["saves"] += 1
        with open(self._host.workspace / path, "ab", buffering=0) as file:
            file.write(line.encode())
            # No program can keep a write to a file that was opened before it was replaced, and is deleted by now.
            if os.fstat(file.fileno()).st_nlink:
                self._saves[line] = path
            else:
                self.tally["saves to a deleted file"] += 1

    def _finish(self, state):
        """Follows `next`. The first time may only tell of a save that the kill had caught in a hidden file."""
        for attempt in range(3):
            if state != "unfinished":
                return state
            command = api.status(self._run).keys["next"].rpartition(": ")[2]
            self._hear(self._host.call(command=["sh", "-c", command]).stdout)
            self.tally["followed `next` again" if attempt else "followed `next`"] += 1
            state = self._true_state()
        raise AssertionError("following `next` does not finish the job")

    def _true_state(self):
        """The `job_state`, once it is held against the disk."""
        keys = api.status(self._run).keys
        self._hear(json.dumps(keys))
        state, texts = keys["job_state"], _texts_in(self._host.workspace)
        now, paths = {path: SAVE.sub("", text) for path, text in texts.items()}, self._old.keys() | self._new.keys()
        applied = {path for path in paths if now.get(path) == self._new.get(path)}
        broken = [path for path in paths - applied if now.get(path) != self._old.get(path)]
        assert not broken, f"{broken[:5]} are neither old nor new"
        if state == "unfinished":
            self.tally["found half written"] += set() < applied < paths
            return state
        assert now.keys() <= paths, f"{state}, but {sorted(now.keys() - paths)[:5]} are left behind"
        said = paths if state == "applied" else set()
        if state == "partly-applied":
            files = api.diff(self._run, stat=True).keys["files"]
            said = {file["path"] for file in files if file["state"] == "applied"}
        assert applied == said, f"{state}, but not so {sorted(applied ^ said)[:5]}"
        aside = "".join(text for folder in self._set_aside for text in _texts_in(Path(folder)).values())
        lost = {line: path for line, path in self._saves.items() if line not in texts[path] and line not in aside}
        assert not lost, f"{lost} is lost"
        return state

    def _hear(self, reply):
        assert "agy-fsm failed" not in reply, reply
        self.story.append(f"    {' '.join(re.findall(r'reason.*', reply))[:500]}")
        self._set_aside.update(SET_ASIDE.findall(reply))

    def _transitions(self):
        """Those that a command writes of itself, and not on behalf of a run or of a dead command."""
        lines = self._journal.read_bytes().splitlines() if self._journal.exists() else []
        return sum(b'"kind"' in line and not re.search(rb"\((work|die|die-early)\)", line) for line in lines)


def _texts_in(root):
    files = (file for file in root.rglob("*") if ".git" not in file.parts and file.is_file())
    return {file.relative_to(root).as_posix(): file.read_text() for file in files}


def one_job(folder, seed):
    with closing(Host(folder / f"job-{seed}")) as host, mock.patch.dict(os.environ, host.env, clear=True):
        job = KilledJob(host, seed)
        try:
            job.play()
        except AssertionError as fault:
            print(f"Seed {seed}: {fault}", *job.story[-12:], sep="\n", flush=True)
            job.tally["faults"] += 1
        return job.tally


def kill_jobs(folder, seeds):
    totals = sum((one_job(folder, seed) for seed in seeds), Counter())
    kills, faults = totals.pop("kills", 0), totals.pop("faults", 0)
    print(f"{len(seeds)} jobs had a command stopped {kills} times: {dict(sorted(totals.items()))}")
    print(f"{faults} of them lost a byte, left a file behind, had an untrue job_state or could not be finished")
    return not faults
