"""What `diff`, `undo` and `apply` print."""

import os
from typing import Literal

from ..operations import patches
from ..records.store import RunFolder
from ..records.text import counted, one_line, our_command, sample, visible
from ..workspace.changes import patch_file
from ..workspace.transfer import Refused
from . import output
from .progress import notice

NAMED_OBSTACLES = 30


def show_patch(folder: RunFolder, as_json: bool) -> int:
    try:
        changed = patches.changes_of(folder).files
    except patches.NoPatch as error:
        output.refuse(str(error), error.advice, error.status, as_json, to_stderr=True)
        return error.status.exit_code
    patch = patch_file(folder.snapshot).read_bytes() if any(not file.lost for file in changed) else b""
    if as_json:
        files = [{"path": file.path, "change": file.kind, "not_in_patch": file.lost or None} for file in changed]
        output.report({"changed_files": len(files), "files": files, "patch": patch.decode(errors="replace")}, as_json)
        return 0
    # The bytes are agy's, so a terminal gets them without control characters.
    output.write(visible(patch.decode(errors="replace")) if os.isatty(1) else patch)
    for file in (file for file in changed if file.lost):
        output.write(notice(f"{file.path} was {file.kind}, but is not in the patch, being {file.lost}."), 2)
    return 0


def transfer(verb: Literal["undo", "apply"], folder: RunFolder, as_json: bool) -> int:
    reverse, done = ("apply", "UNDONE") if verb == "undo" else ("undo", "APPLIED")
    try:
        written = patches.undo(folder) if verb == "undo" else patches.apply(folder)
    except patches.NoPatch as error:
        output.refuse(str(error), error.advice, error.status, as_json)
        return error.status.exit_code
    except Refused as refusal:
        advice = f"Ask the user, or {verb} it by hand from: {our_command('diff', folder.run_id)}"
        output.refuse(f"Nothing was changed. {_named(refusal.obstacles)}", advice, "REFUSED", as_json)
        return 1
    reason = f"Wrote {counted(len(written), 'file')}: {sample(written)}." if written else f"Nothing is left to {verb}."
    way_back = {"next": f"To reverse this: {our_command(reverse, folder.run_id)}"} if written else {}
    keys = {"run_id": folder.run_id, "changed_files": len(written), "reason": reason, **way_back, "status": done}
    output.report(keys, as_json)
    return 0


def _named(obstacles: dict[str, str]) -> str:
    by_cause: dict[str, list[str]] = {}
    for path, why in list(obstacles.items())[:NAMED_OBSTACLES]:
        by_cause.setdefault(why, []).append(one_line(path))
    more = f" And {len(obstacles) - NAMED_OBSTACLES} more." * (len(obstacles) > NAMED_OBSTACLES)
    return " ".join(f"{', '.join(paths)}: {why}." for why, paths in by_cause.items()) + more
