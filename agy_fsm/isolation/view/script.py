"""The `mount` commands that turn a fresh namespace into a layout.

A mount hides what lay at its target, which may be the source of another. So every source is first mounted on a
numbered slot in the working directory, and only then moved to its target. Slots and layers are named by plain relative
paths: those stay reachable whatever is mounted above them, and no comma or colon of the user's gets into an option.
"""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from .mounts import Access, FileSystem, Layout, Mount, lies_below

LAYERS = "layers"
# `volatile`, since unmounting would otherwise wait until the store's whole disk is flushed.
_OVERLAY = "lowerdir={lower},upperdir={layer}/upper,workdir={layer}/work,userxattr,index=off,volatile"
_LOCKED_FLAGS = ("nosuid", "nodev", "noexec")  # The kernel refuses a remount that would drop one of these.
_SHARED_MEMORY = Path("/dev/shm")


def slots(layout: Layout) -> dict[str, Mount]:
    return {f"slot-{number}": mount for number, mount in enumerate(layout.in_order())}


def unbindable_slots() -> list[str]:
    """Or binding a folder around them would copy each filled slot, and leave a second, writable way to its source."""
    return ['mount --no-mtab --bind --make-unbindable "$PWD" "$PWD"', 'cd "$PWD"']


def memory_for_layers() -> str:
    return _mount("-t", "tmpfs", "-o", "mode=700", "agy-fsm", LAYERS)


def commands(layout: Layout, machine: Sequence[FileSystem], stacked: Sequence[Mount]) -> Iterator[str]:
    """Each of the `stacked` mounts shows an earlier layer between its source and its own."""
    for slot, mount in slots(layout).items():
        if mount.access is Access.LAYERED:
            yield _overlay(slot, mount, mount in stacked)
        else:
            yield from _bind(slot, mount, machine)
    if layout.sealed:
        yield from _seal(layout, machine)
    for slot, mount in slots(layout).items():
        if mount.source.is_dir():
            target = shlex.quote(str(mount.target))
            yield f"[ -d {target} ] || mkdir -p {target}"
        yield _mount("--move", slot, mount.target)
    yield from map(_hide, layout.hidden)


def _hide(path: Path) -> str:
    """A folder becomes an empty one. A file becomes a device that even root cannot open."""
    flags, quoted = ",".join(["ro", *_LOCKED_FLAGS]), shlex.quote(str(path))
    folder = _mount("-t", "tmpfs", "-o", f"{flags},mode=555", "agy-fsm", path)
    file = f"{_mount('--bind', os.devnull, path)}; {_mount('-o', f'remount,bind,{flags}', 'none', path)}"
    return f"if [ -d {quoted} ]; then {folder}; elif [ -e {quoted} ]; then {file}; fi"


def _overlay(slot: str, mount: Mount, stacked: bool) -> str:
    layer = f"{LAYERS}/{mount.layer_name}"
    lower = f"{layer}/earlier:{layer}/source" if stacked else f"{layer}/source"
    overlay = _mount("-t", "overlay", "-o", _OVERLAY.format(lower=lower, layer=layer), "agy-fsm", slot)
    reason = shlex.quote(f"the kernel refuses an overlay on {mount.target}")  # mount's own words say nothing.
    return f"{overlay} 2>/dev/null || {{ printf %s {reason}; exit 1; }}"


def _bind(slot: str, mount: Mount, machine: Sequence[FileSystem]) -> Iterator[str]:
    yield _mount("--rbind", mount.source, slot)
    if mount.access is Access.READ_ONLY:
        around = [system for system in machine if mount.source.is_relative_to(system.path)]
        yield _read_only(Path(slot), max(around, key=lambda system: len(system.path.parts), default=None))
        for system in machine:
            if lies_below(system.path, mount.source):
                yield _read_only(slot / system.path.relative_to(mount.source), system)


def _seal(layout: Layout, machine: Sequence[FileSystem]) -> Iterator[str]:
    """Devices still work on a read-only mount. /proc stays as it is, since a nested namespace is set up through it."""
    for system in machine:
        if "rw" in system.options and system.path != Path("/proc"):
            yield _read_only(system.path, system)
    if _SHARED_MEMORY.is_dir() and not any(mount.target.is_relative_to(_SHARED_MEMORY) for mount in layout.mounts):
        yield _mount("-t", "tmpfs", "-o", "nosuid,nodev", "agy-fsm", _SHARED_MEMORY)  # Semaphores live there.


def _read_only(path: Path, system: FileSystem | None) -> str:
    kept = [flag for flag in _LOCKED_FLAGS if system and flag in system.options]
    return _mount("-o", ",".join(["remount", "bind", "ro", *kept]), "none", path)


def _mount(*arguments: str | Path) -> str:
    return shlex.join(["mount", "--no-mtab", "--no-canonicalize", "--internal-only", *map(str, arguments)])
