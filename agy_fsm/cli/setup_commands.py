"""The commands that check, install and clean up."""

import os
from typing import Annotated

from typer import Option

from . import options as o
from . import output


def doctor(
    quota: Annotated[bool, Option("--quota", help="Also check the sign-in, and show the quota left.")] = False,
    workspace: o.Workspace = ".",
    agy_binary: o.AgyBinary = None,
    as_json: o.Json = False,
) -> int:
    """Check that a run could start, and say how to fix what is in the way. Spends no tokens."""
    from ..machine.terms import Posture
    from ..operations.doctor import Examination
    from ..request.validation import existing_directory

    examination = Examination(Posture(existing_directory("--workspace", workspace), agy_binary=agy_binary or ""), quota)
    output.report(examination.keys, as_json)
    return 3 if examination.failures else 0


def prune(
    older_than: Annotated[str, Option(metavar="DUR", help="Since the run ended, such as 12h or 30d.")],
    as_json: o.Json = False,
) -> int:
    """Remove ended runs. Live runs and unapplied isolated work stay."""
    from ..operations.prune import prune
    from ..request.limits import duration

    pruned = prune(duration("--older-than", older_than, days=True))
    named = {"kept_live": pruned.live, "kept_unapplied": pruned.unapplied, "failed": pruned.failed}
    kept = {key: ",".join(run_ids) for key, run_ids in named.items() if run_ids}
    output.report({"removed": len(pruned.removed), **kept}, as_json)
    return 1 if pruned.failed else 0


def install(
    host: Annotated[str | None, Option(metavar="claude|codex|cursor", help="Into this host's skills.")] = None,
    directory: Annotated[str | None, Option("--dir", metavar="DIR", help="Into this skills directory.")] = None,
    as_json: o.Json = False,
) -> None:
    """Install or update the call-agy skill."""
    from ..operations.skill import install

    advice = "Start a new session of the host, and ask it to use $call-agy."
    output.report({"skill_path": os.fspath(install(host, directory)), "next": advice, "status": "INSTALLED"}, as_json)
