"""`agy-fsm mcp`: the server on stdio. It lists its tools without loading the API, so that it starts quickly."""

import asyncio
import signal
import sys
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import mcp_types as types
from mcp import MCPError
from mcp.server import CallNext, HandlerResult, Server, ServerRequestContext
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.server.stdio import stdio_server

from .. import __version__
from .tools import INSTRUCTIONS, NAME, TOOLS

if TYPE_CHECKING:
    from .work import Work

# Each call in flight holds a thread or two, which mostly sleep.
MOST_THREADS = 512
# How many seconds a human has to answer. The SDK's default is ten minutes.
ANSWER_PATIENCE = 24 * 3600
_ANSWERS = "uncheckedInputResponses"

Context = ServerRequestContext[Any]


def serve() -> None:
    """Serves until stdin closes. Runs are detached, so they go on after that."""
    asyncio.run(_serve())


def _build(handlers: "_Handlers") -> Server[Any]:
    server: Server[Any] = Server(
        NAME,
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
    )
    sealing = RequestStateBoundary(RequestStateSecurity.ephemeral(ttl=ANSWER_PATIENCE), default_audience=NAME)
    server.middleware += [handlers.notice_cancellation, sealing, _set_answers_aside]
    return server


async def _serve() -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(MOST_THREADS))
    server = _build(handlers := _Handlers())
    if sys.platform != "win32":  # Windows ends a process without a word.
        for signum in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(signum) == signal.SIG_DFL:
                asyncio.get_running_loop().add_signal_handler(signum, handlers.end, signum)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


class _Handlers:
    @cached_property
    def _work(self) -> "Work":
        from .work import Work

        return Work()

    def end(self, signum: signal.Signals) -> None:
        """Leaves no unchecked patch in a workspace, and then dies of the signal."""

        def die(_: object) -> None:
            signal.signal(signum, signal.SIG_DFL)
            signal.raise_signal(signum)

        self._ending = asyncio.ensure_future(self._work.wind_down(signum.name))
        self._ending.add_done_callback(die)

    async def list_tools(self, context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool.listed()) for tool in TOOLS.values()])

    async def call_tool(
        self, context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        from ..api.reply import of_problem, problem_of
        from ..problem import Problem
        from .bounds import Bounds
        from .client import AnswerNeeded, Client
        from .results import result_of
        from .verbs import ToolCall
        from .work import Waiting

        if call.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {call.name!r}. The tools are {', '.join(TOOLS)}.")
        client, request = Client(context, call, (context.params or {}).get(_ANSWERS)), _key(context.request_id)
        waiting = Waiting(client)
        self._work.starts.pop(request, None)  # A client may use an id again, once its call has returned.
        try:
            arguments = TOOLS[call.name].checked(call.arguments or {})
            bounds = Bounds(await client.roots())
            reply = await ToolCall(client, bounds, self._work, request, waiting).answer(call.name, arguments)
        except AnswerNeeded as question:
            return question.result
        except Problem as problem:
            reply = of_problem(problem)
        except Exception as error:
            reply = of_problem(problem_of(error))
        return result_of(reply)

    async def notice_cancellation(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """Cancels the run, or the check, of a call that the client cancels.

        The call itself cannot do that. It is also cancelled when the host exits, and its run must then go on.
        """
        if ctx.method == "notifications/cancelled":
            start = self._work.starts.pop(_key((ctx.params or {}).get("requestId")), None)
            if start:
                start.cancel()
        return await call_next(ctx)


async def _set_answers_aside(ctx: Context, call_next: CallNext) -> HandlerResult:
    """`Client` reads the answers to its questions itself, since the SDK would fail the call over a root's spelling."""
    if ctx.method == "tools/call" and ctx.params:
        params = dict(ctx.params)
        params[_ANSWERS] = params.pop("inputResponses", None)
        ctx = replace(ctx, params=params)
    return await call_next(ctx)


def _key(request_id: object) -> Hashable:
    """Some clients cancel the request 7 as "7"."""
    return str(request_id)
