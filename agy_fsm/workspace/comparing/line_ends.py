"""Files with both kinds of line end. Git stores them with one kind, and so cannot give their bytes back."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..checkouts import Checkout
from ..git import ask_users_git
from ..versions import LARGEST_KEPT

_BINARY_PROBE = 8000  # Git converts no file with a NUL among this many first bytes.


def with_mixed_ends(checkout: Checkout, paths: Sequence[bytes], sizes: Sequence[int]) -> Iterator[str]:
    """Of the tracked files, given with their sizes on disk. Only one that is larger than its blob is read."""
    if not _may_convert(checkout, paths):
        return
    stored = checkout.git.sizes(checkout.listing.blob_ids())
    for path, size, blob_size in zip(paths, sizes, stored, strict=True):
        if blob_size is not None and blob_size < size <= LARGEST_KEPT:
            with suppress(OSError), open(checkout.folder / os.fsdecode(path), "rb") as file:
                if b"\0" not in (start := file.read(_BINARY_PROBE)):
                    data = start + file.read()
                    if 0 < data.count(b"\r\n") < data.count(b"\n"):
                        yield os.fsdecode(path)


def _may_convert(checkout: Checkout, paths: Sequence[bytes]) -> bool:
    if any(path.endswith(b".gitattributes") for path in paths):
        return True
    asked = ask_users_git(checkout.folder, "config", "--get-regexp", r"^core\.(autocrlf|attributesfile)$")
    return bool(asked.stdout) or os.path.exists(os.path.join(checkout.git.git_dir, "info", "attributes"))
