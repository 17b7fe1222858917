"""Questions for the client and its human, under either kind of protocol version.

Before 2026-07-28 a server asks in the middle of a call. From then on it ends the call with its question, and the
client repeats the call with the answer. So a tool asks all that it has to before it does anything.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import mcp_types as types
from mcp import MCPError
from mcp.server import ServerRequestContext
from mcp.shared.message import ServerMessageMetadata
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import BaseModel, ValidationError

from ..machine.status import Status
from ..paths import real, typed
from ..problem import Problem, invalid
from ..text import sample

Answer = TypeVar("Answer", bound=BaseModel)
NOT_ASKED = types.ElicitResult(action="cancel")


class _Roots(BaseModel):
    """The SDK's own model refuses the whole list for one root that is no `file:` URI, and Cursor sends bare paths."""

    roots: list[dict[str, Any]]


class AnswerNeeded(Exception):
    """Ends a call with a question. The client will repeat the call."""

    def __init__(self, result: types.InputRequiredResult) -> None:
        self.result = result


class Client:
    """The client, as seen from one tool call."""

    def __init__(self, context: ServerRequestContext[Any], call: types.CallToolRequestParams, answers: Any) -> None:
        """`answers` is the call's `inputResponses`, as the client sent them."""
        self._context = context
        self._capabilities = context.session.client_capabilities or types.ClientCapabilities()
        # The SDK seals this state, and binds it to the call's arguments. Only the question that was put is answered.
        state = json.loads(call.request_state or "{}")
        self._answers: dict[str, Any] = state.get("answers", {})
        if isinstance(answers, dict) and state.get("asked") in answers:
            self._answers[state["asked"]] = answers[state["asked"]]

    @property
    def name(self) -> str:
        """The host program, as it calls itself."""
        params = self._context.session.client_params
        return f"{params.client_info.name} {params.client_info.version} (MCP)" if params else "an MCP client"

    async def roots(self) -> list[Path] | None:
        """The folders that the client works in, or None if it sets no such limit."""
        if self._capabilities.roots is None:
            return None
        try:
            listed = await self._ask(types.ListRootsRequest(), _Roots)
        except (MCPError, ValidationError) as error:
            reason = "The client has roots, but did not list them, so the workspace cannot be checked."
            raise Problem(Status.INVALID_REQUEST, reason, "Ask the user to restart the host.") from error
        named = [str(root.get("uri")) for root in listed.roots]
        folders = list(filter(None, map(_folder, named)))
        if named and not folders:
            reason = f"None of the client's roots is a folder of this machine: {sample(list(map(ascii, named)))}."
            raise invalid(reason, "Ask the user to open the project's folder in the host.")
        return folders or None

    async def ask_human(self, message: str, form: dict[str, Any]) -> types.ElicitResult:
        """Shows a form. The action is `cancel` if it was dismissed, or if there is nobody to show it to."""
        elicitation = self._capabilities.elicitation
        if elicitation is None or (elicitation.form is None and elicitation.url is not None):
            return NOT_ASKED
        params = types.ElicitRequestFormParams(message=message, requested_schema={"type": "object", **form})
        try:
            return await self._ask(types.ElicitRequest(params=params), types.ElicitResult)
        except (MCPError, ValidationError):
            return NOT_ASKED

    async def show_progress(self, seconds: float, message: str) -> None:
        await self._context.session.report_progress(seconds, message=message)

    async def _ask(self, request: types.ElicitRequest | types.ListRootsRequest, kind: type[Answer]) -> Answer:
        if self._context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            related = ServerMessageMetadata(related_request_id=self._context.request_id)
            return await self._context.session.send_request(request, kind, metadata=related)
        # An answer holds for the very words that were shown.
        question = hashlib.sha256(request.model_dump_json().encode()).hexdigest()[:32]
        if question in self._answers:
            return kind.model_validate(self._answers[question])
        state = json.dumps({"asked": question, "answers": self._answers})
        raise AnswerNeeded(types.InputRequiredResult(input_requests={question: request}, request_state=state))


def _folder(root: str) -> Path | None:
    """None for a root that names no place here: a relative path, another scheme, or another system's path."""
    with suppress(ValueError, OSError):
        path = typed(root)
        is_elsewhere = path.startswith("//") and not Path(path).drive  # Only Windows has paths on another host.
        if Path(path).is_absolute() and not is_elsewhere and "\0" not in path:
            return real(path)
    return None
