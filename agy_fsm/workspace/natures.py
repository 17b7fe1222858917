"""What an ignored path probably is. That chooses what we keep and how loudly we speak, never whether we look."""

import os
import re
from enum import StrEnum
from functools import lru_cache


class Nature(StrEnum):
    """From the most precious to the least."""

    DATA = "data"  # whatever is not known to be something else
    PACKAGES = "installed packages"
    OUTPUT = "build output or logs"
    CACHE = "caches"


# The patterns are compiled on first use, since every run imports this.
_PACKAGE_FOLDER = r"node_modules|bower_components|(site|dist)-packages|\.?venv[\d.]*|vendor|Pods|\.yarn|\.terraform"
_OUTPUT_FOLDER = (
    r"_?build|dist|out|bin|target|obj|coverage|htmlcov|_site|logs?|cmake-build-.*|bazel-.*|DerivedData|.*\.egg-info"
    r"|\.(git|[tn]ox|eggs|next|nuxt|svelte-kit|angular|gradle|dart_tool|build)"
)
_CACHE_FOLDER = r"__pycache__|\.[\w.-]*cache|\.(hypothesis|nyc_output|turbo|vite|vite-temp|vitest|deps|tmp)"
_OUTPUT_FILE = r"\.(log(\.\d+)?|a|so|dylib|dll|exe)$|^(nohup|a)\.out$"
_CACHE_FILE = (
    r"\.(py[co]|o|d|class|gc(da|no)|tsbuildinfo|sw[op]|pid|(db|sqlite3?)-shm)$"
    r"|^(\.DS_Store|Thumbs\.db|\.[\w.-]+cache|\.coverage(\..*)?|coverage\.(xml|json|out)|lcov\.info|junit\.xml)$"
    r"|^\.agy-fsm-"
)
_SELDOM_BUILT = r"^\.env|\.(env|pem|key|p12|[ct]sv|jsonl|parquet|xlsx?|db|sqlite3?|ipynb|np[yz]|h5|pkl|ckpt|pth?)$"
_SENSITIVE = (
    r"(^|[/.])env(rc)?($|[/._-])|secret|credential|passw|token|(^|[/._-])keys?($|[/._-])|(^|/)id_\w+$"
    r"|\.(pem|p12|pfx|tfvars|npmrc|netrc|pypirc|pgpass|dev\.vars)$"
)
# A tool marks a folder of its own with one of these files. Beside each is the usual name of such a folder.
_MARKS = {"pyvenv.cfg": "venv", "conda-meta": "venv", "CACHEDIR.TAG": "build", "CMakeCache.txt": "build"}
_COMPILED = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_BYSTANDER = r"(^|/)(\.DS_Store|Thumbs\.db|desktop\.ini|\.[^/]+\.sw[op])$|(^|/)\.(idea|jj|vs)(?=/)"


def nature_of(path: str) -> Nature:
    folder, _, name = path.rpartition("/")
    around = nature_of_folder(folder)
    if around in (Nature.PACKAGES, Nature.CACHE):
        return around
    if re.search(_CACHE_FILE, name):
        return Nature.CACHE
    if around is Nature.OUTPUT:
        return Nature.DATA if re.search(_SELDOM_BUILT, name) else around
    return Nature.OUTPUT if re.search(_OUTPUT_FILE, name) else around


@lru_cache(maxsize=1024)
def nature_of_folder(path: str) -> Nature:
    """The outermost name that says something decides, but a cache is one wherever it lies."""
    names = path.split("/")
    if any(re.fullmatch(_CACHE_FOLDER, name) for name in names):
        return Nature.CACHE
    patterns = {Nature.PACKAGES: _PACKAGE_FOLDER, Nature.OUTPUT: _OUTPUT_FOLDER}
    return next((nature for name in names for nature in patterns if re.fullmatch(patterns[nature], name)), Nature.DATA)


def usual_name(folder: str) -> str:
    """What such a folder is usually called, if a tool has marked it as its own."""
    return next((name for mark, name in _MARKS.items() if os.path.lexists(f"{folder}/{mark}")), "")


def is_compiled(place: str) -> bool:
    """Whether it is a program that a linker made, which no name gives away."""
    try:
        with open(place, "rb") as file:
            return file.read(4) in _COMPILED
    except OSError:
        return False


def is_sensitive(path: str) -> bool:
    """Whether its name says that it holds secrets."""
    return bool(re.search(_SENSITIVE, path.lower()))


def bystanders_place(path: str) -> str:
    """The file, or the folder around it, if a file manager, an editor or jj writes there unasked. Otherwise empty."""
    match = re.search(_BYSTANDER, path)
    return path[: match.end()] if match else ""
