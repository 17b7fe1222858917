"""A request as agy may see it."""

from dataclasses import replace

from ..machine.warnings import Warn
from ..masking import learn_from_command, mask, mask_known, mask_within
from ..request.values import Request


def without_secrets(request: Request) -> Request:
    """A guess could spoil a task, so only a known value is masked there. The check must run as it was given."""
    learn_from_command(request.terms.posture.verify, meant_for_agy=request.task)
    attachments = tuple(mask_within(each, mask_known if each.is_masked else mask) for each in request.attachments)
    task = mask_known(request.task)
    warnings = (*request.warnings, *([Warn.TASK_MASKED.saying()] if task != request.task else ()))
    return replace(request, task=task, attachments=attachments, warnings=warnings)
