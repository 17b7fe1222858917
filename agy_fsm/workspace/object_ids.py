"""The id under which git stores some bytes."""

import hashlib
from pathlib import Path


def object_id(data: bytes, algorithm: str = "sha1", kind: str = "blob") -> bytes:
    return hashlib.new(algorithm, _header(kind, len(data)) + data, usedforsecurity=False).digest()


def blob_id_of_file(file: str | Path, size: int, algorithm: str) -> bytes:
    digest = hashlib.new(algorithm, _header("blob", size), usedforsecurity=False)
    with open(file, "rb", buffering=0) as source:
        return hashlib.file_digest(source, lambda: digest).digest()


def _header(kind: str, size: int) -> bytes:
    return f"{kind} {size}\0".encode()
