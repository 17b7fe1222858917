"""What a run takes over from the earlier runs of its job, apart from their changes."""

import json

from .. import files
from ..codec import decode, encode
from ..frozen import Frozen
from ..machine.findings import Findings
from ..store.folders import RunFolder


class Inheritance(Frozen):
    runs: tuple[str, ...] = ()  # those whose changes are brought forward
    findings: Findings = Findings()
    ended_at: float = 0.0  # of the run whose findings those are
    edits_were_allowed: bool = False  # some earlier run was not in plan mode
    unknown_because: str = ""

    def save(self, folder: RunFolder) -> None:
        files.write_private(folder.changes / "inheritance.json", json.dumps(encode(self)))

    @classmethod
    def load(cls, folder: RunFolder) -> "Inheritance":
        try:
            inheritance: Inheritance = decode(cls, json.loads((folder.changes / "inheritance.json").read_bytes()))
        except FileNotFoundError:
            return cls()
        return inheritance
