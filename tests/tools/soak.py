"""`make soak`: many runs at once in one store, each killed at a random moment."""

import argparse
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

import psutil

from ..files import repository
from ..host import GOOD, HANG, INIT, Host, failure, until

TREE = [INIT, ("spawn", "child", "session", "daemon", "bare"), ("write", "a.txt", "changed")]
SCRIPTS = [GOOD, [*TREE, *GOOD[1:]], [("ignore_sigterm",), *TREE, ("babble", "on ", 0.02)], [*TREE, HANG], failure("x")]
# A kill comes a random while after one of these is in the receipt, so that every phase is hit under any load.
CUES = ["", "(clear)", "(launch)", "(start)", "(wake)", "write_file", "write_file", "-> finalizing"]
GONE_WITHIN = 2.0
POSSIBLE_ENDINGS = {"SUCCESS", "ERROR", "TIMEOUT", "IDLE_TIMEOUT", "INTERRUPTED", "ABANDONED"}


def terminate_then_kill(call):
    os.killpg(call.pid, signal.SIGTERM)
    time.sleep(0.05)
    os.killpg(call.pid, signal.SIGKILL)


def kill_the_keeper(call):
    for child in psutil.Process(call.pid).children():
        if any("keeper.py" in word for word in child.cmdline()):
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
    return Counter({status["status"]: 1, "survivors": survivors, "unreadable": unreadable})


def main():
    parser = argparse.ArgumentParser(prog=Path(__file__).name)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--at-once", type=int, default=16)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(arguments.at_once) as pool:
        seeds = range(arguments.seed, arguments.seed + arguments.runs)
        totals = sum(pool.map(lambda seed: one_run(Path(folder), seed), seeds), Counter())
    survivors, unreadable, running = (totals.pop(name, 0) for name in ("survivors", "unreadable", "RUNNING"))
    print(f"{arguments.runs} runs, {arguments.at_once} at a time, ended as {dict(totals.most_common())}")
    print(f"{survivors} survivors, {unreadable} unreadable receipts, {running} left RUNNING")
    if unexplained := totals.keys() - POSSIBLE_ENDINGS:
        print(f"No script or kill explains {', '.join(unexplained)}")
    return 1 if survivors or unreadable or running or unexplained else 0


if __name__ == "__main__":
    sys.exit(main())
