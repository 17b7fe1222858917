"""What a run would do. It starts nothing and writes nothing."""

from contextlib import suppress
from pathlib import Path

from ..agy import installation, settings
from ..isolation.site import Site
from ..machine.run import Origin, Turn
from ..machine.terms import MINUTE
from ..machine.warnings import Warn
from ..problem import Problem
from ..request.values import Request
from ..runner.briefing import Briefing
from ..runner.preflight import warnings_about
from ..store.folders import RunFolder
from ..store.homes import usual_home
from ..text import go_duration, pasteable
from .reply import Reply

HOST_MARGIN = MINUTE  # for the checks before agy, and the clean-up and comparison after it


def describe(request: Request) -> Reply:
    posture, limits, saved = request.terms.posture, request.terms.limits, settings.load()
    folder = RunFolder.within(usual_home(), "RUN")
    site = Site(request, folder)
    briefing = Briefing(request, site, folder.staging, saved)
    agy, warnings = Path("agy"), dict([*request.warnings, Warn.AGY_NOT_FOUND.saying()]) | warnings_about(saved)
    with suppress(Problem):
        agy = installation.find(posture.agy_binary)
        del warnings[Warn.AGY_NOT_FOUND.code]
    turn = Turn(Origin.TASK, limits.timeout, request.terms.conversation)
    # Earlier checks and repairs count against the timeout, so only the last check adds to it.
    verification = limits.verify_timeout if posture.verify else 0
    keys = {
        "command": pasteable(briefing.command(agy, turn, saved.go_with(posture))),
        "directory": str(site.directory),
        "prompt_bytes": len(briefing.prompt.encode()),
        "transport": "staged-file" if briefing.staged else "stdin",
        "timeout": go_duration(limits.timeout),
        "wrapper_timeout": go_duration(limits.wrapper_timeout),
        "idle_timeout": go_duration(limits.idle_timeout),
        "idle_grace": go_duration(limits.idle_grace) if limits.idle_grace else "off",
        "verify_timeout": go_duration(verification) if verification else "",
        "max_tokens": limits.max_tokens or "",
        "host_timeout": go_duration(limits.wrapper_timeout + verification + HOST_MARGIN),
        "warnings": ",".join(warnings),
        "next": "Run it without --dry-run, with the host's timeout set to host_timeout or with --detach.",
        "status": "DRY_RUN",
    }
    return Reply(keys, notices=list(warnings.values()))
