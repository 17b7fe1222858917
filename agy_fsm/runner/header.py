"""A receipt's header: who asked for the run, and with what authority."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from .. import __version__
from ..agy import sign_in
from ..agy.settings import Saved
from ..machine.rules import DIGEST
from ..masking import mask
from ..process.caller import user_name
from ..receipt.format import Grant, Header
from ..request.options import grants
from ..request.values import Request

MOST_SAVED_RULES = 50
LONGEST_SAVED_RULE = 300


def header_for(request: Request, run_id: str, saved: Saved) -> Header:
    terms, posture = request.terms, request.terms.posture
    posture = replace(posture, verify=mask(posture.verify), allow=tuple(map(mask, posture.allow)))
    return Header(
        run_id=run_id,
        started=datetime.now(UTC).isoformat(timespec="milliseconds"),
        agy_fsm=__version__,
        rules=DIGEST,
        user=user_name(),
        host=request.caller.host,
        sign_in=sign_in.route(saved),
        job=request.job,
        continues=request.continues,
        continues_sha256=request.continues_sha256,
        grants=(*_given(request), *_saved(request, saved)),
        **vars(replace(terms, posture=posture)),
    )


def _given(request: Request) -> Iterator[Grant]:
    how = request.caller.granted_by
    for option, value in grants(request.terms):
        yield Grant(option, mask(value), how.get(f"{option}={value}") or how.get(option, "flag"))


def _saved(request: Request, saved: Saved) -> Iterator[Grant]:
    """What agy's own settings grant, under the names of the options that would grant the same."""
    rules = saved.rules("allow")
    for rule in rules[:MOST_SAVED_RULES]:
        yield Grant("allow", mask(str(rule))[:LONGEST_SAVED_RULE], "saved")
    if len(rules) > MOST_SAVED_RULES:
        yield Grant("allow", f"and {len(rules) - MOST_SAVED_RULES} more", "saved")
    if saved.always_proceeds:
        yield Grant("dangerously_skip_permissions", "", "saved")
    if saved.trusts(Path(request.terms.posture.workspace)):
        yield Grant("trust_workspace", "", "saved")
