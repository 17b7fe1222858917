"""The keeper: a small process that is a program's parent, and ends its whole tree.

It runs under `python -IS`, in a session of its own. It starts before it knows its program, so that a run need not wait
for it, and reads its orders from a pipe: the lifeline. It acts when the program exits, when its own deadline comes,
or when the lifeline closes. The kernel closes that however the supervisor dies, so SIGKILL is covered too.

On Linux the keeper's own parent is the guardian. Both are subreapers, so whichever of them is killed, the other has
the whole tree below it, and nothing else. The supervisor therefore adopts no orphan, and never has to tell one run's
from another's, or from those of a program that embeds it.

They report on a second pipe, a line each: `started PID TIME` or `failed ERRNO`; `expired`, if the deadline came;
`ending`, if the program did not exit by itself; `exited CODE`, unless one of them was killed; and last
`empty ENDED SURVIVORS`.
"""

import ctypes
import marshal
import os
import select
import signal
import sys
import time

assert sys.platform != "win32"

GRACE = 0.5  # between SIGTERM and SIGKILL; a host may give us only 1.5 s for this, the comparison and the handoff
PATIENCE = 1.5  # after SIGKILL; only a process stuck in the kernel, or another user's, outlasts it
NO_LOCK = -1
LENGTH_BYTES = 8  # The orders follow their length. They are the limit, argv, the directory and the environment.
MARKER = "AGY_FSM_TREE"  # the environment variable that holds a random name for this tree
TAKE_OVER = signal.SIGUSR1  # tells the guardian that the keeper is stuck
STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER, PR_GET_CHILD_SUBREAPER = 1, 36, 37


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


def has_subreapers() -> bool:
    answer = ctypes.c_int()
    return prctl(PR_GET_CHILD_SUBREAPER, ctypes.addressof(answer))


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


def _spawn(argv: list[bytes], cwd: bytes, env: dict[bytes, bytes]) -> int:
    failure, failure_end = os.pipe()
    keeper = os.getpid()
    if (pid := os.fork()) == 0:
        try:
            os.setsid()  # With a controlling terminal, agy would be frozen by SIGTTOU.
            prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
            for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored_by_python, signal.SIG_DFL)
            if os.getppid() == keeper:
                os.chdir(cwd)
                os.execve(argv[0], argv, env)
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
    for signum in (signal.SIGCHLD, signal.SIGCONT, *STOP_SIGNALS):
        signal.signal(signum, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    return signals


def _let_go_of_stdio() -> None:
    """The program's pipes must close when its tree is gone, so we keep no end of them."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for stdio in (0, 1, 2):
        os.dup2(nothing, stdio)


class Keeper:
    """Its arguments are three descriptors: the lifeline, the reports and the lock."""

    def __init__(self, arguments: list[str]) -> None:
        self._lifeline, self._reports, self._lock = map(int, arguments)
        self._guardian: int | None = None
        for descriptor in {self._lifeline, self._reports, self._lock} - {NO_LOCK}:
            os.set_inheritable(descriptor, False)

    def keep(self, family: Family) -> None:
        """Runs the program, and ends its tree."""
        signals = _listen_for_signals()
        if not (orders := self._read_orders()):
            self._sign_off(0, 0)
            return
        limit, argv, cwd, env = marshal.loads(orders)
        try:
            family.root = _spawn(argv, cwd, env)
        except OSError as error:
            _report(self._reports, "failed", error.errno)
            self._sign_off(0, 0)
            return
        try:
            _let_go_of_stdio()
            _report(self._reports, "started", family.root, int(time.time()))
            self._keep_watch(family, signals, limit)
            if exited_by_itself := family.exit_code is not None:
                _report(self._reports, "exited", family.exit_code)
            else:
                _report(self._reports, "ending")
        finally:
            ended, survivors = sweep(family, GRACE)
        if not exited_by_itself and not self._has_lost_its_guardian():
            _report(self._reports, "exited", -signal.SIGKILL if family.exit_code is None else family.exit_code)
        self._sign_off(ended, survivors)

    def keep_under_guard(self) -> None:
        """Forks into the guardian and the keeper. Both return from here."""
        awaited = {signal.SIGCHLD, TAKE_OVER, *STOP_SIGNALS}
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If our caller ignored it, no child could be waited for.
        signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
        prctl(PR_SET_CHILD_SUBREAPER, 1)
        self._guardian, family = os.getpid(), Family()
        if (keeper := os.fork()) == 0:
            prctl(PR_SET_CHILD_SUBREAPER, 1)
            prctl(PR_SET_PDEATHSIG, signal.SIGCONT)  # which wakes even a keeper that was stopped
            self.keep(family)
            return
        _let_go_of_stdio()
        family.root = keeper
        while family.exit_code is None and (received := signal.sigwait(awaited)) != TAKE_OVER:
            if received in STOP_SIGNALS:
                os.kill(keeper, received)
            family.reap()
        if family.exit_code != 0:
            self._sign_off(*sweep(family, grace=0))

    def _read_orders(self) -> bytes:
        """Empty if the lifeline was cut before all of them came."""
        length, orders = os.read(self._lifeline, LENGTH_BYTES), b""
        if len(length) < LENGTH_BYTES:
            return b""
        while missing := int.from_bytes(length) - len(orders):
            if not (piece := os.read(self._lifeline, missing)):
                return b""
            orders += piece
        return orders

    def _keep_watch(self, family: Family, signals: int, limit: float) -> None:
        deadline = time.monotonic() + limit
        waiting = select.poll()  # `select` would refuse the high descriptors of a supervisor with many runs.
        waiting.register(self._lifeline, select.POLLIN)
        waiting.register(signals, select.POLLIN)
        while family.exit_code is None and not self._has_lost_its_guardian():
            if (left := deadline - time.monotonic()) <= 0:
                _report(self._reports, "expired")
                return
            ready = dict(waiting.poll(1000 * min(left, family.watch_interval)))
            family.watch()
            if self._lifeline in ready or (ready and STOP_SIGNALS.intersection(os.read(signals, 4096))):
                return

    def _has_lost_its_guardian(self) -> bool:
        return self._guardian not in (None, os.getppid())

    def _sign_off(self, ended: int, survivors: int) -> None:
        """Reports that the tree is gone, and dates the lock for whoever finds the supervisor dead."""
        _report(self._reports, "empty", ended, survivors)
        if self._lock != NO_LOCK:
            os.utime(self._lock)


def main() -> None:
    Keeper(sys.argv[1:]).keep_under_guard()
    os._exit(0)  # The supervisor is waiting, and the interpreter has nothing to tidy.
