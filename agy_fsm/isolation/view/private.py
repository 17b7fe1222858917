"""A view that is set up and ready for programs."""

import subprocess
import sys
import tempfile
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from ..copies import IN_MEMORY
from ..policy import NoView
from . import discarded, layers, namespace, script
from .mounts import Access, Layout, Mount, file_systems

assert sys.platform == "linux"

_SCAFFOLD, _STAND_INS, _ARCHIVE, _EARLIER = "scaffold", "stand-ins", "from-memory.tar", "restored"


class PrivateView:
    """Setting it up is the probe: if the constructor returns, the view works, and otherwise it raises `NoView`.

    Its layers lie in `folder`, or in memory if an overlay cannot write there. With `lasting` they outlive the view, and
    the next one with that folder goes on from them. A view `over` such a folder shows them, and leaves them be.
    """

    def __init__(self, layout: Layout, folder: Path, lasting: bool = False, over: Path | None = None) -> None:
        self._folder, self._lasting, self._over = folder, lasting, over
        self._layers = folder
        self._held = ExitStack()
        if any(mount.target == Path("/") for mount in layout.mounts):
            raise NoView("the root folder cannot be replaced")
        try:
            self._set_up(layout)
        except (OSError, subprocess.CalledProcessError) as error:
            self._release()
            raise NoView(f"the set-up failed: {error}") from error
        except BaseException:
            self._release()
            raise

    def wrap(self, argv: Sequence[str], cwd: Path) -> list[str]:
        """The command that runs `argv` in the view, in the folder that is seen there as `cwd`."""
        return self._namespace.wrap(argv, cwd)

    def reach(self, path: Path) -> Path:
        return self._namespace.reach(path)

    def discarded(self, only: Collection[Path] | None = None) -> list[Path]:
        return discarded.discarded_writes(self._layers, only)

    def save(self) -> None:
        if self._lasting and self._layers != self._folder:
            with suppress(OSError, subprocess.CalledProcessError):  # The next turn then starts from the last archive.
                self._save_from_memory()

    def close(self) -> None:
        self.save()
        self._release()

    def _set_up(self, layout: Layout) -> None:
        self._folder.mkdir(0o700, exist_ok=True)
        layers.remove(self._folder / _STAND_INS)
        self._machine = [system for system in file_systems() if _matters(system.path, layout) and system.is_reachable()]
        points = [system.path for system in self._machine]
        parts = (layers.around_mount_points(mount, points, self._folder / _STAND_INS) for mount in layout.mounts)
        layout = replace(layout, mounts=tuple(mount for part in parts for mount in part))
        covered = [mount.source for mount in layout.mounts if mount.access is Access.LAYERED]
        # An overlay must not show its own layer.
        if any(map(self._folder.is_relative_to, covered)) or ((self._over or self._folder) / _ARCHIVE).exists():
            self._build(layout, in_memory=True)
        else:
            try:
                self._build(layout, in_memory=False)
            except NoView:  # NFS, or a container's own overlay, cannot hold a layer.
                if not covered or self._holds_writes():
                    raise
                self._build(layout, in_memory=True)
        self._namespace.check_nesting()

    def _build(self, layout: Layout, in_memory: bool) -> None:
        scaffold = self._folder / _SCAFFOLD
        self._make_slots(scaffold, layout)
        with namespace.Builder(scaffold, follow_machine=not layout.sealed) as builder:
            place, earlier = self._folder, self._over
            if any(scaffold.is_relative_to(mount.source) for mount in layout.mounts):
                builder.run(script.unbindable_slots())
            if in_memory:
                (scaffold / script.LAYERS).mkdir()
                place = namespace.hold(builder.run([script.memory_for_layers()]) / "cwd" / script.LAYERS, self._held)
                _restore(self._folder, place)
                if self._over and _restore(self._over, place / _EARLIER):
                    earlier = Path("..", _EARLIER)
            else:
                (scaffold / script.LAYERS).symlink_to("..")
            layered = [mount for mount in layout.mounts if mount.access is Access.LAYERED]
            for mount in layered:
                layers.prepare(place, mount)
            stacked = [mount for mount in layered if earlier and layers.stack(place, mount, earlier)]
            builder.run(script.commands(layout, self._machine, stacked))
            self._namespace = builder.lock()
            self._held.callback(self._namespace.close)
        self._layers = place
        (link := self._folder / IN_MEMORY).unlink(missing_ok=True)  # One that a killed run left leads nowhere.
        if in_memory:
            link.symlink_to(place)
            self._held.callback(link.unlink, missing_ok=True)
        layers.remove(scaffold)

    @staticmethod
    def _make_slots(scaffold: Path, layout: Layout) -> None:
        layers.remove(scaffold)
        scaffold.mkdir()
        for slot, mount in script.slots(layout).items():
            if mount.source.is_dir():
                (scaffold / slot).mkdir()
            else:
                (scaffold / slot).touch()

    def _holds_writes(self) -> bool:
        return any(self._folder.glob("*/upper/*"))

    def _save_from_memory(self) -> None:
        """Into an archive, since the store's file system may not take the marks by which a layer notes a removal."""
        draft = self._folder / f"{_ARCHIVE}.draft"
        _tar(
            "--create",
            "--anchored",
            "--no-wildcards-match-slash",
            "--exclude=./*/work",
            ".",
            archive=draft,
            folder=self._layers,
        )
        draft.replace(self._folder / _ARCHIVE)

    def _release(self) -> None:
        self._held.close()
        self._layers = self._folder
        spent = [self._folder / _SCAFFOLD, self._folder / _STAND_INS, *self._folder.glob("*/work")]
        for folder in spent if self._lasting else [self._folder]:
            with suppress(OSError):  # `prune` takes what a surviving process keeps us from removing.
                layers.remove(folder)


def why_none_works(sealed: bool) -> str:
    """Tries a view on a scratch folder. Empty if it worked."""
    try:
        with tempfile.TemporaryDirectory(prefix="agy-fsm-probe-") as name:
            scratch = Path(name).resolve()
            (scratch / "workspace").mkdir()
            layout = Layout((Mount.in_place(Access.LAYERED, scratch / "workspace"),), sealed)
            PrivateView(layout, scratch / "layers").close()
    except (NoView, OSError) as error:
        return str(error)
    return ""


def _matters(point: Path, layout: Layout) -> bool:
    """Spares a run the look at file systems that have nothing to do with it, one of which may hang."""
    sources = (mount.source for mount in layout.mounts)
    return layout.sealed or any(point.is_relative_to(source) or source.is_relative_to(point) for source in sources)


def _restore(folder: Path, place: Path) -> bool:
    """Unpacks the layers that were saved from memory. False if there are none."""
    if not (folder / _ARCHIVE).exists():
        return False
    place.mkdir(exist_ok=True)
    _tar("--extract", "--preserve-permissions", archive=folder / _ARCHIVE, folder=place)
    return True


def _tar(*arguments: str, archive: Path, folder: Path) -> None:
    command = [namespace.program("tar"), "--xattrs", f"--file={archive}", f"--directory={folder}", *arguments]
    subprocess.run(command, input=b"", capture_output=True, check=True, env={}, process_group=0)
