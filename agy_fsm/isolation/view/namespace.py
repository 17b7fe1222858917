"""Making a mount namespace with util-linux, and starting programs in it.

A shell, the builder, gets a namespace in which it may mount. When it has done so, it steps into a second, less
privileged one, where the kernel locks those mounts, so that nobody inside can undo them. We keep that one open by
descriptors, and the builder exits. `nsenter` then becomes the program: the same process, with the same parent, signals,
environment and exit code as without a view. If it cannot enter, the program does not run.
"""

import os
import select
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from ..policy import NoView

assert sys.platform == "linux"

PATIENCE = 30.0  # seconds for a step; only a dead network file system takes that long
_CAP_SYS_ADMIN = 21
_SYSTEM_FOLDERS = ("/usr/bin", "/bin", "/usr/sbin", "/sbin", "/run/current-system/sw/bin")
# /proc may belong to another PID namespace, so the builder says under which number it is found there.
_REPORT = 'read -r pid rest </proc/self/stat; echo "ready $pid"'


def program(name: str) -> str:
    """Looks only in the system's folders, since PATH may lead into a workspace."""
    found = shutil.which(name, path=os.pathsep.join(_SYSTEM_FOLDERS))
    if found is None:
        raise NoView(f"{name} is not installed")
    return found


class Builder:
    """The shell that mounts. It ends when its input closes, however we die."""

    def __init__(self, folder: Path, follow_machine: bool) -> None:
        """With `follow_machine`, what the machine mounts later shows in the view too."""
        mounting = [program("unshare"), "--mount", f"--propagation={'slave' if follow_machine else 'private'}"]
        self._held = ExitStack()
        self._as_builder: list[str] = []  # what puts a program in the builder's user namespace
        if os.geteuid() != 0:
            self._start([*mounting, "--user", "--map-root-user"], folder)
        elif _may_mount():
            self._start(mounting, folder)
        else:
            self._start_in_container(mounting, folder)

    def _start_in_container(self, mounting: list[str], folder: Path) -> None:
        """Root may not mount there. It gets a user namespace with every user in it, and so keeps its rights."""
        self._start([program("unshare"), "--user"], folder)
        with ExitStack() as on_failure:
            on_failure.enter_context(self)
            process = self.run([])
            self._map_every_id(process)
            users = hold(process / "ns/user", self._held)
            self._as_builder = [program("nsenter"), f"--user={users}", "--preserve-credentials"]
            self._send("exec " + shlex.join([*mounting, program("sh"), "-c", f"{_REPORT}; exec sh -e"]))
            on_failure.pop_all()

    def _start(self, unshare: list[str], folder: Path) -> None:
        self._shell = subprocess.Popen(
            [*unshare, program("sh"), "-e"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=folder,
            env=_plain_environment(),
            process_group=0,  # A Ctrl-C is for the machine.
        )

    def __enter__(self) -> "Builder":
        return self

    def __exit__(self, *_: object) -> None:
        with self._held, self._shell:
            self._shell.kill()

    def run(self, commands: Iterable[str]) -> Path:
        """Returns the builder's folder in /proc. Raises `NoView` with the words of the command that failed."""
        return self._send("\n".join([*commands, _REPORT]))

    def lock(self) -> "Namespace":
        """Steps into the namespace that programs will run in, where we are ourselves again."""
        root = os.geteuid() == 0
        identity = [] if root else [f"--map-user={os.geteuid()}", f"--map-group={os.getegid()}"]
        inner = [program("unshare"), "--user", *identity, "--mount", "--propagation=unchanged"]
        process = self._send("exec " + shlex.join([*inner, program("sh"), "-c", f"{_REPORT}; read -r end"]))
        if root:
            self._map_every_id(process)
        return Namespace(process)

    def _map_every_id(self, process: Path) -> None:
        """The kernel takes the tables only from a process in the user namespace around that of `process`."""
        for table in ("uid_map", "gid_map"):
            if self._as_builder:
                command = [*self._as_builder, program("tee"), str(process / table)]
                subprocess.run(command, input=_every_id(table), capture_output=True, check=True, process_group=0)
            else:
                (process / table).write_bytes(_every_id(table))

    def _send(self, script: str) -> Path:
        assert self._shell.stdin
        assert self._shell.stdout
        data, said = os.fsencode(f"{script}\n"), b""
        with suppress(BrokenPipeError):  # Its last words say why.
            while data:
                data = data[self._shell.stdin.write(data) :]
        output = select.poll()
        output.register(self._shell.stdout, select.POLLIN)
        while output.poll(PATIENCE * 1000):
            if not (chunk := self._shell.stdout.read(4096)):
                raise NoView(_first_line(said))
            said += chunk
            if said.endswith(b"\n") and (last := said.splitlines()[-1]).startswith(b"ready "):
                return Path("/proc", last.split()[1].decode())
        raise NoView(f"mounting took more than {PATIENCE:.0f}s")


class Namespace:
    """A finished view. It lasts until it is closed and its last process has gone."""

    def __init__(self, process: Path) -> None:
        with ExitStack() as descriptors:
            self._user, self._mounts, self._root = (
                hold(process / name, descriptors) for name in ("ns/user", "ns/mnt", "root")
            )
            self._descriptors = descriptors.pop_all()

    def wrap(self, argv: Sequence[str], cwd: Path) -> list[str]:
        """The command that runs `argv` in the view. `cwd` is a path of the view."""
        places = (f"--user={self._user}", f"--mount={self._mounts}", f"--wd={self.reach(cwd)}")
        return [program("nsenter"), *places, "--preserve-credentials", "--", *argv]

    def reach(self, path: Path) -> Path:
        """How a path of the view is reached from outside. A link with an absolute target leads out again."""
        return Path(f"{self._root}{path}")

    def check_nesting(self) -> None:
        """Raises `NoView` unless a program can enter the view, and start a sandbox of its own there, as agy does."""
        nested = [program("unshare"), "--user", "--map-root-user", "--mount", program("true")]
        done = subprocess.run(
            self.wrap(nested, Path("/")), input=b"", capture_output=True, env=_plain_environment(), process_group=0
        )
        if done.returncode:
            raise NoView(f"agy's sandbox could not start inside it ({_first_line(done.stderr)})")

    def close(self) -> None:
        self._descriptors.close()


def hold(path: Path, descriptors: ExitStack) -> Path:
    """Opens the path, and returns one by which we and our children reach it for as long as it stays open."""
    descriptor = os.open(path, os.O_RDONLY)
    descriptors.callback(os.close, descriptor)
    return Path("/proc", os.readlink("/proc/self"), "fd", str(descriptor))


def _may_mount() -> bool:
    capabilities = Path("/proc/self/status").read_bytes().partition(b"\nCapEff:")[2].split()[0]
    return bool(int(capabilities, 16) >> _CAP_SYS_ADMIN & 1)


def _every_id(table: str) -> bytes:
    """Maps each user or group that we know to itself, so that root stays root for everybody's files."""
    ranges = (line.split() for line in Path("/proc/self", table).read_text().splitlines())
    return "".join(f"{first} {first} {count}\n" for first, _, count in ranges).encode()


def _plain_environment() -> dict[str, str]:
    return {"PATH": os.pathsep.join(_SYSTEM_FOLDERS), "LC_ALL": "C"}


def _first_line(output: bytes) -> str:
    return (
        output.decode(errors="replace").strip().partition("\n")[0].rstrip(".")[:300]
        or "a step of the set-up was killed"
    )
