"""The id under which git stores some bytes."""

import hashlib
from pathlib import Path


def object_id(data: bytes, algorithm: str = "sha1", kind: str = "blob") -> bytes:
    digest = _begun(algorithm, kind, len(data))
    digest.update(data)
    return digest.digest()


def blob_id_of_file(file: str | Path, size: int, algorithm: str) -> bytes:
    with open(file, "rb", buffering=0) as source:
        return hashlib.file_digest(source, lambda: _begun(algorithm, "blob", size)).digest()


def _begun(algorithm: str, kind: str, size: int) -> "hashlib._Hash":
    return hashlib.new(algorithm, f"{kind} {size}\0".encode(), usedforsecurity=False)
