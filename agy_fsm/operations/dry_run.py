"""What a run would do. Starts nothing and writes nothing."""

from contextlib import suppress
from pathlib import Path

from ..agy import installation, settings
from ..agy.invocation import go_duration
from ..agy.refusal import Refusal
from ..machine.terms import MINUTE
from ..records.result import Keys
from ..records.store import RunFolder, usual_home
from ..records.text import pasteable
from ..request.values import Request
from ..runner.briefing import Briefing

HOST_MARGIN = MINUTE  # for the checks before agy, and the clean-up and comparison after it


def describe(request: Request) -> Keys:
    posture, limits, saved = request.terms.posture, request.terms.limits, settings.load()
    folder = RunFolder.within(usual_home(), "RUN")
    directory = Path(request.copy or (folder.home / "copies/RUN/workspace" if posture.isolate else posture.workspace))
    briefing = Briefing.of(request, directory, folder.staging)
    agy = None
    with suppress(Refusal):
        agy = installation.find(posture.agy_binary)
    command = briefing.command(agy or Path("agy"), saved if saved.go_with(posture) else None, posture, limits.timeout)
    verification = limits.verify_timeout if posture.verify else 0
    keys: Keys = {
        "command": pasteable(command),
        "directory": str(directory),
        "prompt_bytes": len(briefing.prompt.encode()),
        "transport": "staged-file" if briefing.staged else "stdin",
        "timeout": go_duration(limits.timeout),
        "wrapper_timeout": go_duration(limits.wrapper_timeout),
        "idle_timeout": go_duration(limits.idle_timeout),
        "idle_grace": go_duration(limits.idle_grace) if limits.idle_grace else "off",
        "verify_timeout": go_duration(verification) if verification else "",
        "host_timeout": go_duration(limits.wrapper_timeout + verification + HOST_MARGIN),
        "warnings": ",".join([*dict(request.warnings), *["agy_not_found"] * (agy is None)]),
        "next": "Run it without --dry-run, with the host's timeout set to host_timeout or with --detach.",
        "status": "DRY_RUN",
    }
    return {key: value for key, value in keys.items() if value != ""}
