"""`make soak`: kills many runs, kills `apply`, `undo` and `discard`, and walks the law and the model of a job."""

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
from contextlib import suppress
from pathlib import Path

import hypothesis
import psutil
from hypothesis import HealthCheck, settings
from hypothesis.stateful import run_state_machine_as_test

from ..files import repository
from ..host import GOOD, HANG, INIT, Host, failure, until
from ..jobs.test_model import JobModel
from ..law.walk import walk_the_law
from ..signals import pass_on_no_deafness
from .soak_jobs import kill_jobs

PARTS = ("runs", "jobs", "model", "law")
TREE = [INIT, ("spawn", "child", "session", "daemon", "bare"), ("write", "a.txt", "changed")]
SCRIPTS = [GOOD, [*TREE, *GOOD[1:]], [("ignore_sigterm",), *TREE, ("babble", "on ", 0.02)], [*TREE, HANG], failure("x")]
# A kill comes a random while after one of these is in the receipt, so that every phase is hit under any load.
CUES = ["", "(clear)", "(launch)", "(start)", "(wake)", "write_file", "write_file", "-> finalizing"]
GONE_WITHIN = 2.0
POSSIBLE_ENDINGS = {"SUCCESS", "ERROR", "TIMEOUT", "IDLE_TIMEOUT", "INTERRUPTED", "ABANDONED"}
MODEL_STEPS = 25


def terminate_then_kill(call):
    os.killpg(call.pid, signal.SIGTERM)
    time.sleep(0.05)
    os.killpg(call.pid, signal.SIGKILL)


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
    parser.add_argument("--runs", type=int, default=500, help="the killed jobs and the model grow in proportion")
    parser.add_argument("--law-jobs", type=int, default=2000)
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
        if "jobs" in parts:
            passed.append(kill_jobs(Path(folder), fewer))
        if "law" in parts:
            passed.append(walk_the_law(Path(folder, "law"), arguments.seed, arguments.law_jobs))
    if "model" in parts:
        walk_the_job_model(arguments.seed, 2 * len(fewer))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
