"""The keeper: a small process that is a program's parent, and ends its whole tree.

It acts when the program exits, when its own deadline comes, or when its lifeline closes. The kernel closes that
pipe however the supervisor dies, so SIGKILL is covered too. It runs as `python -IS keeper.py`, in a session of
its own, and reports on a second pipe: `started` or `failed ERRNO`, `exited CODE`, `empty ENDED SURVIVORS`.
"""

import ctypes
import os
import select
import signal
import sys
import time

assert sys.platform != "win32"

GRACE = 1.0  # between SIGTERM and SIGKILL
PATIENCE = 1.5  # after SIGKILL; only a process stuck in the kernel, or another user's, outlasts it
NO_LOCK = -1
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36


class Family:
    """The processes that are provably ours. Here: the children of a subreaper, which inherits every orphan.

    A child's pid cannot be reused until we reap it, so a signal never reaches a stranger.
    """

    watch_interval = 3600.0

    def __init__(self) -> None:
        self.root: int | None = None
        self.exit_code: int | None = None

    def members(self) -> set[int]:
        if not self.reap():
            return set()
        return children() | ({self.root} if self.root and self.exit_code is None else set())

    def send(self, pid: int, signum: int) -> None:
        os.kill(pid, signum)

    def watch(self) -> None:
        self.reap()

    def reap(self) -> bool:
        """Collects the dead, and says whether any child lives on."""
        try:
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if child[0] == self.root:
                    self.exit_code = os.waitstatus_to_exitcode(child[1])
        except ChildProcessError:
            return False
        return True


def prctl(option: int, value: int) -> bool:
    return sys.platform == "linux" and not ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def children() -> set[int]:
    """The kernel vouches for each, since /proc may belong to another PID namespace."""
    return {int(name) for name in os.listdir("/proc") if name.isdigit() and _is_child(int(name))}


def _is_child(pid: int) -> bool:
    try:
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def sweep(family: Family, grace: float) -> tuple[int, int]:
    """Ends the family, one generation at a time. Returns how many were ended and how many survive."""
    kill_at = time.monotonic() + grace
    signalled: set[int] = set()
    while (members := family.members()) and time.monotonic() < kill_at + PATIENCE:
        killing = time.monotonic() >= kill_at
        for pid in members if killing else members - signalled:
            try:  # noqa: SIM105 (contextlib would add a third to the keeper's start-up)
                family.send(pid, signal.SIGKILL if killing else signal.SIGTERM)
            except OSError:
                pass
        signalled |= members
        time.sleep(0.001 if killing else 0.005)
    return len(signalled - members), len(members)


def _spawn(argv: list[str]) -> int:
    failure, failure_end = os.pipe()
    keeper = os.getpid()
    if (pid := os.fork()) == 0:
        try:
            os.setsid()  # With a controlling terminal, agy would be frozen by SIGTTOU.
            prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
            for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored_by_python, signal.SIG_DFL)
            if os.getppid() == keeper:
                os.execv(argv[0], argv)
        except OSError as error:
            os.write(failure_end, str(error.errno).encode())
        finally:
            os._exit(127)
    os.close(failure_end)
    if errno := os.read(failure, 16):
        raise OSError(int(errno), "exec")
    return pid


def _report(pipe: int, *words: object) -> None:
    try:  # noqa: SIM105
        os.write(pipe, " ".join(map(str, words)).encode() + b"\n")
    except BrokenPipeError:
        pass  # The supervisor is dead, which is when we are needed most.


def _listen_for_signals() -> int:
    signals, signals_end = os.pipe()
    os.set_blocking(signals_end, False)
    signal.set_wakeup_fd(signals_end, warn_on_full_buffer=False)
    for signum in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(signum, lambda *_: None)
    return signals


def _keep_watch(family: Family, lifeline: int, signals: int, deadline: float) -> None:
    while family.exit_code is None and (left := deadline - time.monotonic()) > 0:
        ready = select.select([lifeline, signals], [], [], min(left, family.watch_interval))[0]
        family.watch()
        if lifeline in ready or (ready and set(os.read(signals, 4096)) != {signal.SIGCHLD}):
            return


def _family(search_path: str) -> Family:
    if not search_path:
        prctl(PR_SET_CHILD_SUBREAPER, 1)
        return Family()
    sys.path += search_path.split(os.pathsep)
    from agy_fsm.process.descendants import MARKER, Descendants

    return Descendants(os.environ[MARKER])


def main(lifeline: int, reports: int, lock: int, limit: float, search_path: str, argv: list[str]) -> None:
    """We hold `lock` open until the tree is gone and then date it, for whoever finds the supervisor dead."""
    for descriptor in {lifeline, reports, lock} - {NO_LOCK}:
        os.set_inheritable(descriptor, False)
    signals = _listen_for_signals()
    family = _family(search_path)
    try:
        family.root = _spawn(argv)
    except OSError as error:
        _report(reports, "failed", error.errno)
        return
    try:
        for stdio in (0, 1, 2):  # The program's pipes must close when its tree is gone.
            os.dup2(os.open(os.devnull, os.O_RDWR), stdio)
        _report(reports, "started")
        _keep_watch(family, lifeline, signals, time.monotonic() + limit)
        if exited_by_itself := family.exit_code is not None:
            _report(reports, "exited", family.exit_code)
    finally:
        ended, survivors = sweep(family, GRACE)
    if not exited_by_itself:
        _report(reports, "exited", -signal.SIGKILL if family.exit_code is None else family.exit_code)
    _report(reports, "empty", ended, survivors)
    if lock != NO_LOCK:
        os.utime(lock)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]), sys.argv[5], sys.argv[6:])
