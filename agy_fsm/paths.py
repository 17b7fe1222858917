"""What makes two paths the same place.

One place has many spellings: through a link, with either slash, with a drive written in several ways, and on most
disks of Windows and macOS in any case or Unicode form. Which of them count is asked of the disk, never of the platform.
A path from outside goes through `typed` and `real` once. Real paths can then be compared as they are.
"""

import os
import re
import stat
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath, PureWindowsPath

_ON_WINDOWS = os.name == "nt"
_UNLIMITED = "\\\\?\\"  # With this prefix, Windows takes a path of more than 260 characters.
_LONGEST_FOLDER = 247  # without that prefix
_JUNCTION = 0xA0000003
_SHELL_DRIVE = r"/(?:cygdrive/|mnt/)?([A-Za-z])(?:/|$)"  # as Git Bash, Cygwin and WSL write it
_START = rf"(?:\\\\\?\\)?[A-Za-z]:[\\/]|{_SHELL_DRIVE}|~[\\/]|\\\\|//(?!/)" if _ON_WINDOWS else "~?/(?!/)"
_LONGEST_MENTION = 1024


def typed(text: str) -> str:
    """A path as a person or a host wrote it, in the system's own syntax. It may have `~`, or be a `file:` URI."""
    if text[:6].lower() == "file:/":
        text = of_uri(text)
    if _ON_WINDOWS:
        text = re.sub(r"^[\\/](?=[A-Za-z]:)", "", _limited(text))
        if (drive := re.match(_SHELL_DRIVE, text)) and os.path.isdir(f"{drive[1]}:/"):
            text = f"{drive[1].upper()}:/{text[drive.end() :]}"
    return os.path.expanduser(text)


def of_uri(uri: str) -> str:
    from urllib.parse import unquote

    path = unquote(re.sub(r"(?i)^file:(?://(?:localhost)?(?=/))?", "", uri))
    return re.sub(r"^/+(?=[A-Za-z]:)", "", path)


def real(path: str | Path) -> Path:
    """The one spelling of a place: absolute, through no link, and with each name as its folder lists it."""
    place = Path(os.path.realpath(path))
    if _ON_WINDOWS:  # There, realpath asks the disk for the names.
        return Path(_limited(str(place)))
    return Path(place.anchor, Spellings(Path(place.anchor)).of("/".join(place.parts[1:])))


def real_entry(path: str | Path) -> Path:
    """As `real`, but if the last name is a link's, it is the place of the link itself."""
    plain = Path(os.path.abspath(path))
    folder = real(plain.parent)
    return folder / Spellings(folder).of(plain.name)


def relative(path: str | Path, folder: str | Path) -> str | None:
    """The way from the folder down to the path, with `/`. It is "." for the folder itself, and None for one outside."""
    path, folder = real(path), real(folder)
    # A second mount of a disk, or a second name of a share, shows only in the folder's identity.
    top = folder if path.is_relative_to(folder) else next(_aliases(folder, (path, *path.parents)), None)
    return None if top is None else path.relative_to(top).as_posix()


def is_within(path: str | Path, folder: str | Path) -> bool:
    return relative(path, folder) is not None


def is_same(one: str | Path, other: str | Path) -> bool:
    return relative(one, other) == "."


def reads_as_within(path: str, folder: str) -> bool:
    """By the text alone, for what may have been written on another machine."""
    syntax = PureWindowsPath if PureWindowsPath(folder).drive else PurePosixPath
    return syntax(path).is_relative_to(folder)


def mentions(folder: str | Path, text: str) -> set[str]:
    """The absolute paths in a text that lead to the folder, and end in some spelling of its name."""
    names = "|".join(re.escape(unicodedata.normalize(form, Path(folder).name)) for form in ("NFC", "NFD"))
    start, found = re.compile(rf"(?a)(?<![\w.-])(?:{_START})"), set[str]()
    for name in re.finditer(rf"(?i)[\\/](?:{names})(?!\w)", text) if Path(folder).name else ():
        earliest = max(0, name.start() - _LONGEST_MENTION)
        line = max(earliest, text.rfind("\n", earliest, name.start()))
        found |= {text[begun.start() : name.end()] for begun in start.finditer(text, line, name.end())}
    if not _is_share(real(folder)):  # To look at a share is to sign in to its server.
        found = {path for path in found if not _is_share(typed(path))}
    return {path for path in found if os.path.isdir(typed(path)) and is_same(typed(path), folder)}


def folded(name: str) -> str:
    """Equal for any two names that some disk takes for one."""
    return unicodedata.normalize("NFC", name.casefold())


def without_twins(paths: Collection[str]) -> set[str]:
    """Those that no disk would take for another of them."""
    counts = Counter(map(folded, paths))
    return {path for path in paths if counts[folded(path)] == 1}


def is_kernels_own(path: Path) -> bool:
    """A device, or a file that only shows the system's state. /dev/shm is a disk, in which people do keep data."""
    return any(map(path.is_relative_to, ("/proc", "/sys", "/dev"))) and Path("/dev/shm") not in path.parents


def ignores_case(folder: Path) -> bool:
    """Whether names in the folder are found in any case. An empty one is taken to be like the folder above it."""
    for place in (folder, *folder.parents):
        names = _names_in(place)
        if other := next((name.swapcase() for name in names if name.isascii() and name != name.swapcase()), ""):
            return other not in names and os.path.lexists(place / other)
    return False


def listed_within(place: str, listed: Iterable[str], root: Path) -> dict[str, str]:
    """Those of the listed paths that are the place or lie in it, each with the rest of its way from there.

    All start at `root`. The list may spell them as the disk once did, as git's does, and they need not exist any more.
    """
    if place == ".":
        return {path: path for path in listed}
    depth, alike, spellings = place.count("/") + 1, folded(place), Spellings(root)

    @cache
    def is_the_place(top: str) -> bool:
        if folded(top) != alike:
            return False
        is_gone = not os.path.lexists(root / place)
        return spellings.of(top) == spellings.of(place) or (is_gone and ignores_case((root / place).parent))

    parts = ((path, path.split("/", depth)) for path in listed)
    return {path: "".join(names[depth:]) for path, names in parts if is_the_place("/".join(names[:depth]))}


class Spellings:
    """How the disk spells the paths below a folder. It lists each folder once, so it is for one moment."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listings: dict[str, dict[str, list[str]]] = {}

    def of(self, path: str) -> str:
        """The path, with `/`, as far as it exists under the names that its folders list. The rest is as given."""
        above = ""
        for name in path.split("/"):
            above += f"{self._listed(above, name)}/"
        return above[:-1]

    def differing(self, paths: Iterable[str]) -> dict[str, str]:
        """Those of the paths that the disk spells otherwise, with its spelling. It is quick for any number."""
        names_by_folder: dict[str, list[str]] = {}
        for path in paths:
            folder, slash, name = path.rpartition("/")
            names_by_folder.setdefault(folder + slash, []).append(name)
        found: dict[str, str] = {}
        for folder, names in names_by_folder.items():
            above = self.of(folder)
            listed = set(_names_in(self._root / above)) if above == folder else set()
            found |= {folder + name: above + self._listed(above, name) for name in names if name not in listed}
        return {path: spelt for path, spelt in found.items() if path != spelt}

    def _listed(self, above: str, name: str) -> str:
        folder = os.path.join(self._root, above.replace("/", os.sep))
        if name.isascii() and (name == name.swapcase() or not os.path.lexists(folder + name.swapcase())):
            return name  # It is not there or case counts, so a folder of any size need not be listed.
        if above not in self._listings:
            self._listings[above] = {}
            for listed in _names_in(folder):
                self._listings[above].setdefault(folded(listed), []).append(listed)
        alike = self._listings[above].get(folded(name), [])
        if not alike or name in alike or not os.path.lexists(folder + name):
            return name
        return min(alike, key=lambda listed: listed.casefold() != name.casefold())


def is_link(status: os.stat_result) -> bool:
    """Whether it is a symbolic link or a junction, which Python shows as a folder."""
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def is_real_folder(path: str | Path) -> bool:
    """Whether it is a folder itself, and no link or junction to one."""
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and not is_link(status)


def on_a_drive(folder: Path) -> Path | None:
    """A real folder by a drive's letter, which `real` gives up for a mapped drive. None if no drive leads there."""
    if not _is_share(folder):
        return folder
    drives = (f"{letter}:\\" for letter in "ZYXWVUTSRQPONMLKJIHGFEDC" if os.path.isdir(f"{letter}:\\"))
    return next((Path(drive, below) for drive in drives if (below := relative(folder, drive))), None)


def unlimited(folder: Path) -> Path:
    """A real folder, spelt so that Windows lets the paths below it have any length."""
    if not _ON_WINDOWS or str(folder).startswith(_UNLIMITED):
        return folder
    return Path(_UNLIMITED + (f"UNC{str(folder)[1:]}" if _is_share(folder) else str(folder)))


def reachable(path: str) -> str:
    """As `unlimited` for one real path, and quick for the many that are short enough."""
    return str(unlimited(Path(path))) if _ON_WINDOWS and len(path) > _LONGEST_FOLDER else path


def _limited(path: str) -> str:
    return re.sub(r"^[\\/]{2}\?[\\/](?:(?=[A-Za-z]:)|(UNC[\\/]))", lambda prefix: "\\\\" if prefix[1] else "", path)


def _is_share(path: str | Path) -> bool:
    return len(Path(path).drive) > len("C:")


def _names_in(folder: str | Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _aliases(folder: Path, places: tuple[Path, ...]) -> Iterator[Path]:
    for place in places:
        with suppress(OSError):
            # Some network disks give every file the number 0.
            if (status := os.stat(folder)).st_ino and os.path.samestat(status, os.stat(place)):
                yield place
