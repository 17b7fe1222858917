"""`make soak`: kills many runs in one store, kills `undo` and `apply` as they write, and walks the model of a job."""

import argparse
import math
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import hypothesis
import psutil
from hypothesis import HealthCheck, settings
from hypothesis.stateful import run_state_machine_as_test

from ..files import lay_out, repository
from ..host import GOOD, HANG, INIT, Host, failure, until
from ..jobs.test_model import JobModel
from ..signals import pass_on_no_deafness

PARTS = ("runs", "transfers", "model")
TREE = [INIT, ("spawn", "child", "session", "daemon", "bare"), ("write", "a.txt", "changed")]
SCRIPTS = [GOOD, [*TREE, *GOOD[1:]], [("ignore_sigterm",), *TREE, ("babble", "on ", 0.02)], [*TREE, HANG], failure("x")]
# A kill comes a random while after one of these is in the receipt, so that every phase is hit under any load.
CUES = ["", "(clear)", "(launch)", "(start)", "(wake)", "write_file", "write_file", "-> finalizing"]
GONE_WITHIN = 2.0
POSSIBLE_ENDINGS = {"SUCCESS", "ERROR", "TIMEOUT", "IDLE_TIMEOUT", "INTERRUPTED", "ABANDONED"}
JOB_SIZES = [60, 300, 1500]  # edited files
KILLS_PER_VERB = 4
UNTOUCHED, USERS_LINE = "".join(f"line {number}\n" for number in range(8)), "the user's\n"
MODEL_STEPS = 25


def terminate_then_kill(call):
    os.killpg(call.pid, signal.SIGTERM)
    time.sleep(0.05)
    os.killpg(call.pid, signal.SIGKILL)


def press_ctrl_c_twice(call):
    os.killpg(call.pid, signal.SIGINT)
    time.sleep(0.005)
    os.killpg(call.pid, signal.SIGINT)


def kill_the_keeper(call):
    for child in psutil.Process(call.pid).children():
        if any("keeper.main" in word for word in child.cmdline()):
            child.kill()
    call.terminate()


KILLS = [
    lambda call: call.kill(),
    lambda call: os.killpg(call.pid, signal.SIGKILL),
    lambda call: call.terminate(),
    lambda call: os.killpg(call.pid, signal.SIGHUP),
    terminate_then_kill,
    kill_the_keeper,
]
TRANSFER_KILLS = [*KILLS[:-1], lambda call: os.killpg(call.pid, signal.SIGINT), press_ctrl_c_twice]


def one_run(folder, seed):
    rng, host, script = random.Random(seed), Host(folder / str(seed)), SCRIPTS[seed % len(SCRIPTS)]
    host.env["AGY_FSM_HOME"] = str(folder / "store")
    repository(host.workspace, {"a.txt": "a"})
    host.script(script)
    call = host.start(
        "Do it.", "--idle-timeout", "3s", "--idle-grace", "1s", "--timeout", "5s", "--wrapper-timeout", "6s"
    )
    receipt, cue = call.receipt_path, rng.choice(CUES)
    until(lambda: cue in (text := receipt.read_text()) or "-> done" in text)
    time.sleep(rng.uniform(0, 0.3))
    with suppress(ProcessLookupError, psutil.Error):
        rng.choice(KILLS)(call)
    call.wait()
    with suppress(AssertionError):
        until(lambda: not host.survivors(), GONE_WITHIN)
    survivors = len(host.survivors())
    status, audit = host.call("status", receipt), host.call("audit", receipt, "--json")
    host.close()
    unreadable = audit.code != 0 or status.code == 2 or "output_path" not in status
    if unreadable:
        print(f"Seed {seed}:\n{status.stdout}{audit['reason']}\n{receipt.read_text()}", flush=True)
    return Counter({status["status"]: 1, "survivors": survivors, "unreadable": unreadable})


def kill_runs(folder, seeds, at_once):
    with ThreadPoolExecutor(at_once) as pool:
        totals = sum(pool.map(lambda seed: one_run(folder, seed), seeds), Counter())
    survivors, unreadable, running = (totals.pop(name, 0) for name in ("survivors", "unreadable", "RUNNING"))
    print(f"{len(seeds)} runs, {at_once} at a time, ended as {dict(totals.most_common())}")
    print(f"{survivors} survivors, {unreadable} unreadable receipts, {running} left RUNNING")
    if unexplained := totals.keys() - POSSIBLE_ENDINGS:
        print(f"No script or kill explains {', '.join(unexplained)}")
    return not (survivors or unreadable or running or unexplained)


class KilledTransfers:
    """One job of many files, whose `undo` and `apply` are killed again and again while the user goes on editing."""

    def __init__(self, host, seed):
        self._host, self._rng, self._saves = host, random.Random(seed), Counter()
        size = JOB_SIZES[seed // 2 % len(JOB_SIZES)]
        self._edited = [f"d{number % 7}/f{number}" for number in range(size)]
        self._sides = {
            verb: dict.fromkeys(self._edited, f"{word}\n{UNTOUCHED}")
            | {f"only-{word}/{number % 3}/{number}": f"{word}\n" for number in range(size // 10)}
            for verb, word in (("undo", "old"), ("apply", "new"))
        }
        repository(host.workspace, self._sides["undo"])
        lay_out(host.folder / "new", self._sides["apply"])
        host.script([INIT, ("shell", f"rm -r only-old && cp -R '{host.folder}/new/.' ."), *GOOD[1:]])
        isolate = ["--isolate"] if seed % 2 else []
        self._run_id = host.call("Do it.", "--mode", "accept-edits", *isolate)["run_id"]
        self._verbs = ["apply", "undo"] if isolate else ["undo", "apply"]
        self.tally = Counter()

    def play(self):
        for verb in self._verbs:
            self._kill(verb)
            for _ in range(KILLS_PER_VERB - 1):
                self._kill(self._rng.choice([verb, *self._verbs]))
            reply = self._host.call(verb, self._run_id)
            assert reply.code == 0, f"{verb} did not finish: {reply.stdout}"
            now, wanted = self._files(), self._side(verb)
            wrong = [path for path in now | wanted if now.get(path) != wanted.get(path)]
            assert not wrong, f"{verb} left {wrong[:5]}"
            folders = {path.name for path in self._host.workspace.iterdir()} - {".git"}
            assert folders == {path.partition("/")[0] for path in wanted}, f"{verb} left the folders {folders}"

    def _kill(self, verb):
        watched = self._host.workspace / self._rng.choice(self._edited)
        if self._rng.random() < 0.3:  # Its folder changes with the first draft, and the file itself with the swap.
            watched = watched.parent
        before, call = watched.stat().st_mtime_ns, self._host.start(verb, self._run_id)
        while watched.stat().st_mtime_ns == before and call.poll() is None:
            time.sleep(0.001)
        with suppress(ProcessLookupError):
            self._rng.choice(TRANSFER_KILLS)(call)
        reply = call.reply()
        assert reply.code in (0, 130) or reply.code < 0, f"{verb} failed: {reply.stdout}"
        now, old, new = self._files(), self._side("undo"), self._side("apply")
        broken = [path for path in old | new if now.get(path) not in (old.get(path), new.get(path))]
        assert not broken, f"a killed {verb} broke {broken[:5]}"
        self.tally.update(kills=reply.code != 0, midway=now not in (old, new))
        for path in self._rng.sample(self._edited, 3):
            self._saves[path] += 1
            with open(self._host.workspace / path, "a") as file:
                file.write(USERS_LINE)

    def _side(self, verb):
        return {path: text + USERS_LINE * self._saves[path] for path, text in self._sides[verb].items()}

    def _files(self):
        root = self._host.workspace
        files = (file for file in root.rglob("*") if ".git" not in file.parts and file.is_file())
        return {file.relative_to(root).as_posix(): file.read_text() for file in files}


def one_job(folder, seed):
    with closing(Host(folder / f"job-{seed}")) as host:
        job = KilledTransfers(host, seed)
        try:
            job.play()
        except AssertionError as fault:
            print(f"Seed {seed}: {fault}")
            job.tally["faults"] += 1
        return job.tally


def kill_transfers(folder, seeds):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        totals = sum(pool.map(lambda seed: one_job(folder, seed), seeds), Counter())
    print(f"{len(seeds)} jobs had undo or apply stopped {totals['kills']} times, {totals['midway']} of them half done")
    print(f"{totals['faults']} of them lost a byte, left a file behind or could not be finished")
    return not totals["faults"]


def walk_the_job_model(seed, sequences):
    """Raises, with the shortest sequence that it can find, if the product and the model disagree."""
    lengthy = settings(
        max_examples=sequences,
        stateful_step_count=MODEL_STEPS,
        derandomize=False,
        database=None,
        deadline=None,
        suppress_health_check=HealthCheck,
    )
    run_state_machine_as_test(hypothesis.seed(seed)(JobModel), settings=lengthy)
    print(f"{sequences} sequences of up to {MODEL_STEPS} steps agreed with the model of a job")


def main():
    parser = argparse.ArgumentParser(prog=Path(__file__).name, description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=500, help="the other parts grow in proportion")
    parser.add_argument("--at-once", type=int, default=16)
    parser.add_argument("--only", choices=PARTS)
    arguments = parser.parse_args()
    parts, seeds = [arguments.only] if arguments.only else PARTS, range(arguments.seed, arguments.seed + arguments.runs)
    fewer = seeds[: math.ceil(len(seeds) / 12)]
    pass_on_no_deafness()
    passed = []
    with tempfile.TemporaryDirectory() as folder:
        if "runs" in parts:
            passed.append(kill_runs(Path(folder), seeds, arguments.at_once))
        if "transfers" in parts:
            passed.append(kill_transfers(Path(folder), fewer))
    if "model" in parts:
        walk_the_job_model(arguments.seed, 2 * len(fewer))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
