"""What `review` and `delegate` print: the answer, and only the keys that a host acts on."""

from collections.abc import Mapping
from typing import Any

from ..api.reply import Reply
from ..machine.status import Status
from ..problem import call_on
from ..text import Next
from . import output
from .progress import WarningLines
from .terminal import Terminal

_NEVER_ACTED_ON = {"receipt_path", "receipt_sha256", "conversation_id", "prompt_file_path", "tokens", "elapsed"}
_NEEDLESS_AFTER_SUCCESS = {"reason", "patch_path", "job_state"}
_LEAD_TO_THE_HANDOFF = {"warnings", "findings_left_out", "unconfirmed_findings_left_out"}


class BriefTerminal(Terminal):
    _first_key = "run_id"
    _lines = WarningLines

    def _formatted(self, reply: Reply) -> str:
        return output.formatted(self._unannounced(briefly(reply)), self._as_json, with_response=True)


def briefly(reply: Reply) -> dict[str, Any]:
    keys = {key: value for key, value in reply.keys.items() if key not in _NEVER_ACTED_ON}
    if keys["status"] != Status.SUCCESS:
        return keys
    needless, step = set(_NEEDLESS_AFTER_SUCCESS), reply.next
    if not step.call:
        caution = step.text.partition("Read output_path")[0]
        step = Next(f"{caution}Check the answer before you rely on it.")
        if "patch_path" in keys:
            step = Next(f"{caution}Review the patch:", call_on("diff", keys["run_id"]))
    if "findings" in keys:
        needless.add("structured_output_path")  # That is agy's answer before we checked it.
    if not _has_more_in_the_handoff(keys):
        needless.add("output_path")
    return {key: value for key, value in keys.items() if key not in needless} | {"next": str(step)}


def _has_more_in_the_handoff(keys: Mapping[str, Any]) -> bool:
    return not _LEAD_TO_THE_HANDOFF.isdisjoint(keys) or "output_path" in keys.get("response", "")
