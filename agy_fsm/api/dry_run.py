"""What a run would do. It starts nothing and writes nothing."""

from contextlib import suppress
from pathlib import Path

from ..agy import installation, settings
from ..isolation.stages import hidden_from, planned_site, survey_of, why_no_view_for
from ..jobs.secrets import secrets_of_run
from ..machine.run import Origin, Turn
from ..machine.terms import MINUTE
from ..machine.warnings import Warn
from ..problem import Problem, invalid
from ..report import next_steps, reasons
from ..request.values import Request
from ..runner.briefing import Briefing
from ..runner.masked_request import without_secrets
from ..runner.preflight import warnings_about
from ..store.folders import RunFolder
from ..store.homes import own_folders, usual_home
from ..text import go_duration, pasteable
from .reply import Reply

HOST_MARGIN = MINUTE  # for the checks before agy, and the clean-up and comparison after it


def describe(request: Request) -> Reply:
    posture, limits, saved = request.terms.posture, request.terms.limits, settings.load()
    folder = RunFolder.within(usual_home(), "RUN")
    why_no_view = why_no_view_for(request) if posture.wants else ""
    if why_no_view and posture.confine:
        raise invalid(reasons.unconfinable(why_no_view), next_steps.WITHOUT_CONFINE)
    site = planned_site(request, folder, in_view=not why_no_view)
    hidden = hidden_from(posture, survey_of(posture, own_folders()), folder, [])._replace(enforced=not why_no_view)
    with secrets_of_run(posture, request.continues):
        briefing = Briefing(without_secrets(request), site, hidden, folder.staging, saved)
    agy, warnings = Path("agy"), dict([*request.warnings, Warn.AGY_NOT_FOUND.saying()]) | warnings_about(saved)
    with suppress(Problem):
        agy = installation.find(posture.agy_binary)
        del warnings[Warn.AGY_NOT_FOUND.code]
    turn = Turn(Origin.TASK, limits.timeout, request.terms.conversation)
    verification = limits.verify_timeout if posture.verify else 0
    # The checks between the turns count against the timeout, so only the first, the last and its control run add.
    checking = verification * (2 if posture.no_baseline else 3)
    keys = {
        "command": pasteable(briefing.command(agy, turn, saved.go_with(posture) or briefing.reads_by_rule)),
        "directory": str(site.directory),
        "prompt_bytes": len(briefing.prompt.encode()),
        "transport": "staged-file" if briefing.staged else "stdin",
        "timeout": go_duration(limits.timeout),
        "wrapper_timeout": go_duration(limits.wrapper_timeout),
        "idle_timeout": go_duration(limits.idle_timeout),
        "idle_grace": go_duration(limits.idle_grace) if limits.idle_grace else "off",
        "verify_timeout": go_duration(verification) if verification else "",
        "max_tokens": limits.max_tokens or "",
        "host_timeout": go_duration(limits.wrapper_timeout + checking + HOST_MARGIN),
        "warnings": ",".join(warnings),
        "next": "Run it without --dry-run, with the host's timeout set to host_timeout or with --detach.",
        "status": "DRY_RUN",
    }
    return Reply(keys, notices=list(warnings.values()))
