"""A reply as a tool's result: the keys of `--json`, with a tool call in `next`, and small enough for every host."""

import json
from typing import Any

import mcp_types as types

from ..api.reply import Reply
from ..machine.facts import Call
from ..machine.status import Status
from ..problem import call_on
from ..text import Next
from .tools import TOOLS, with_parameter_names

# Codex has the lowest cap, at about 40,000 characters, and shows its model both parts of a result as one JSON text.
SIZE_LIMIT = 36_000
CUT = "\n[Cut here, to fit the host's limit.{where}]"
WHOLE = {
    "response": " The whole is at output_path.",
    "patch": " The job's whole patch is at its last run's patch_path.",
}


def result_of(reply: Reply) -> types.CallToolResult:
    keys = within_limit(keys_of(reply))
    failed = reply.exit_code != 0 and keys.get("status") != Status.RUNNING
    return types.CallToolResult(content=[types.TextContent(text=_text(keys))], structured_content=keys, is_error=failed)


def keys_of(reply: Reply) -> dict[str, Any]:
    keys = dict(reply.keys)
    if keys.get("status") == Status.INVALID_REQUEST and "reason" in keys:
        keys["reason"] = with_parameter_names(keys["reason"])
    if "next" in keys:
        keys["next"] = _spelt(_step(reply))
    # The name of a file need not be UTF-8, but a message must.
    return dict(json.loads(_text(keys).encode(errors="replace")))


def within_limit(keys: dict[str, Any]) -> dict[str, Any]:
    """Cuts the largest values until the result fits. A text ends in a mark, and a list gets a count of what it lost."""
    cut, shares = keys, dict.fromkeys(keys, 1.0)
    while (excess := _size(cut) - SIZE_LIMIT) > 0:
        largest = max(keys, key=lambda key: _size(cut[key]))
        size = _size(cut[largest])
        shares[largest] *= max(0.5, 0.98 * (size - excess) / size)
        cut = cut | _shortened(keys, largest, shares[largest])
    return cut


def _shortened(keys: dict[str, Any], key: str, share: float) -> dict[str, Any]:
    value = keys[key] if isinstance(keys[key], str | list) else _text(keys[key])
    kept = value[: int(len(value) * share)]
    if isinstance(kept, list):
        return {key: kept, f"{key}_left_out": keys.get(f"{key}_left_out", 0) + len(value) - len(kept)}
    return {key: kept + CUT.format(where=WHOLE.get(key, ""))}


def _size(value: Any) -> int:
    return len(_text([value, _text(value)]).encode())


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _step(reply: Reply) -> Next:
    """The reply's next step. After a success, the command line points to files, which a host would have to ask for."""
    keys = reply.keys
    if keys.get("status") != Status.SUCCESS or reply.next.call or "response" not in keys:
        return reply.next
    text = "Read `response`, and output_path for the warnings." if "warnings" in keys else "Read `response`."
    if "unconfirmed_findings" in keys:
        text += " Check `unconfirmed_findings` before you pass any on."
    if "patch_path" in keys:
        return Next(f"{text} Review the patch:", call_on("diff", keys["run_id"]))
    return Next(text)


def _spelt(step: Next) -> str:
    text = with_parameter_names(step.text.replace("the command; --help lists its options", "the call"))
    if step.call is None:
        return text
    if step.call.verb not in TOOLS:
        return f"{text} Ask the user to run: {Next(call=step.call)}".lstrip()
    return f"{text} {'call' if text.endswith(':') else 'Call'} `{step.call.verb}` with {_arguments(step.call)}".lstrip()


def _arguments(call: Call) -> str:
    """The call's arguments as JSON, without those that the tool does not take."""
    parameters = TOOLS[call.verb].parameters
    values: dict[str, list[str]] = {}
    for name, value in call.arguments:
        if name in parameters:
            values.setdefault(name, []).append(value)
    return _text({name: _typed(given, parameters[name].get("type")) for name, given in values.items()})


def _typed(values: list[str], kind: str | None) -> Any:
    if kind == "array" or len(values) > 1:
        return values
    if kind == "boolean":
        return True
    return json.loads(values[0]) if kind in ("integer", "object") else values[0]
