"""A request as agy may see it."""

from dataclasses import replace

from ..masking import learn_from_command, mask, mask_known, mask_within
from ..request.values import Request


def without_secrets(request: Request) -> Request:
    """A guess could spoil a task, so only a known value is masked there. The check must run as it was given."""
    learn_from_command(request.terms.posture.verify, meant_for_agy=request.task)
    attachments = tuple(mask_within(each, mask_known if each.is_masked else mask) for each in request.attachments)
    return replace(request, task=mask_known(request.task), attachments=attachments)
