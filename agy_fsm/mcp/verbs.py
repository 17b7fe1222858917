"""What each tool does: keep the call in bounds, get the human's consent, and call the API."""

import json
from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import anyio.lowlevel
import anyio.to_thread

from .. import api
from ..agy.permissions import READ_ONLY_WORD
from ..api.commands.list import NEWEST
from ..api.reply import Reply
from ..machine.job.places import JobPlace
from ..machine.status import Status
from ..problem import call_on, invalid
from ..report.outcomes import exit_code
from ..request.durations import duration
from ..request.presets import rules_of_delegate
from ..request.values import Caller
from ..store.jobs import job_of
from ..store.runs import find_run
from ..text import Next
from . import consent
from .bounds import Bounds, keep_grants_out_of, real_path
from .client import Client
from .grants import Permit
from .results import keys_of
from .tools import TOOLS, can_confine
from .work import Change, Start, Waiting, Work, in_thread, is_running

Arguments = dict[str, Any]
READ_ONLY_SET = Permit("allow", READ_ONLY_WORD)


class ToolCall:
    """One call of a tool. The method `_NAME_tool` is the tool NAME, and takes arguments that have been checked."""

    def __init__(self, client: Client, bounds: Bounds, work: Work, request_id: Hashable, waiting: Waiting) -> None:
        self._client, self._bounds, self._work, self._id, self._waiting = client, bounds, work, request_id, waiting

    async def answer(self, tool: str, arguments: Arguments) -> Reply:
        method: Callable[[Arguments], Awaitable[Reply]] = getattr(self, f"_{tool}_tool")
        return await method(arguments)

    async def _review_tool(self, arguments: Arguments) -> Reply:
        verb = partial(api.review, arguments.pop("task", ""))
        return await self._run("review", verb, arguments["workspace"], arguments, False, [])

    async def _delegate_tool(self, arguments: Arguments) -> Reply:
        verb = partial(api.delegate, arguments.pop("task"))
        arguments["allow"] = rules_of_delegate(arguments)  # So that the human is asked for those that it adds.
        return await self._run("delegate", verb, arguments["workspace"], arguments, True, [])

    async def _resume_tool(self, arguments: Arguments) -> Reply:
        run, earlier = self._bounds.run(arguments.pop("run"))
        if READ_ONLY_WORD in earlier.allow:
            arguments["allow"] = [READ_ONLY_WORD, *arguments.get("allow", ())]
        edits = arguments.get("mode", earlier.mode) != "plan"
        wider = [] if earlier.sandbox else [Permit("without_sandbox")]
        verb = partial(api.resume, run, arguments.pop("task", ""))
        return await self._run("resume", verb, earlier.workspace, arguments, edits, wider)

    async def _wait_tool(self, arguments: Arguments) -> Reply:
        given = [arguments["run"]] if isinstance(arguments["run"], str) else arguments["run"]
        runs = list(dict.fromkeys(self._bounds.run(run)[0] for run in given))
        if "for" in arguments:
            self._waiting.shorten(duration("--for", arguments["for"]) / 1000)
        if len(runs) == 1 and _job_of(runs[0]) in self._work.changes:
            return await self._changed(runs[0])
        reply = await self._waiting.until_ended(runs)
        for keys in reply.keys.get("runs", ()):  # Each has a `next` of its own, spelt for a shell.
            if "next" in keys:
                own = await in_thread(partial(api.status, keys["run_id"]))
                own.keys.pop("response", None)
                keys["next"] = keys_of(own).get("next", "")
        return reply

    async def _cancel_tool(self, arguments: Arguments) -> Reply:
        run, _ = self._bounds.run(arguments["run"])
        if (change := self._work.changes.get(_job_of(run))) and not change.reply.done():
            change.cancel("the cancel tool")
            reply = await self._waiting.until_done(change.reply, "Stopping the check")
            return Reply(reply.keys | {"next": reply.next}) if reply else _still_at_work(run)
        reply = await self._waiting.until_done(in_thread(partial(api.cancel, run)), "Stopping agy")
        return reply or await self._waiting.until_ended([run])

    async def _list_tool(self, arguments: Arguments) -> Reply:
        everything = "all" in arguments
        # The newest jobs may all be in other projects, so those outside the roots go before the rest is counted.
        reply = await in_thread(partial(api.list_runs, everything or self._bounds.roots is not None))
        if "runs" in reply.keys:
            rows = [row for row in reply.keys["runs"] if self._bounds.holds(Path(row["workspace"]))]
            reply.keys["runs"] = rows if everything else rows[:NEWEST]
        return reply

    async def _diff_tool(self, arguments: Arguments) -> Reply:
        run, _ = self._bounds.run(arguments["run"])
        reply = await in_thread(
            partial(api.diff, run, "turn" in arguments, arguments.get("paths", ()), "stat" in arguments)
        )
        if reply.notices:  # The command line has stderr for what no patch shows.
            reply.keys["notices"] = list(reply.notices)
        return reply

    async def _apply_tool(self, arguments: Arguments) -> Reply:
        verb = partial(api.apply, verify=arguments.get("verify"), merge="merge" in arguments)
        return await self._change("apply", verb, arguments)

    async def _undo_tool(self, arguments: Arguments) -> Reply:
        return await self._change("undo", partial(api.undo, partial="partial" in arguments), arguments)

    async def _discard_tool(self, arguments: Arguments) -> Reply:
        run, _ = self._bounds.run(arguments["run"])
        reply = await in_thread(partial(api.discard, run, self._caller({})))
        if reply.exit_code == 0:
            self._work.changes.pop(_job_of(run), None)
        return reply

    async def _run(
        self, tool: str, verb: Callable[..., Reply], folder: str, arguments: Arguments, edits: bool, wider: list[Permit]
    ) -> Reply:
        """Starts a detached run, and waits for it. `wider` is authority that no option of the call stands for."""
        workspace = self._bounds.workspace(folder)
        options = self._options(arguments, workspace)
        if edits:
            keep_grants_out_of([workspace, *map(Path, options.get("add_dir", ()))])
        wanted = [*wider, *(grant for grant in consent.grants_in(options) if grant != READ_ONLY_SET)]
        if wanted:  # Nobody should be asked to allow a call that cannot work.
            rehearsal = await in_thread(partial(verb, options | {"dry_run": True}))
            if rehearsal.keys.get("status") == Status.INVALID_REQUEST:
                return rehearsal
        await consent.show_terms(self._client)
        given = {READ_ONLY_SET: "tool"} | await consent.obtain(self._client, tool, workspace, wanted)
        if self._options(arguments, self._bounds.workspace(folder)) != options or real_path(folder) != workspace:
            raise invalid("A path of this call was changed while the user was being asked.", "Tell the user.")
        promised = TOOLS[tool].needs_confinement and await anyio.to_thread.run_sync(can_confine)
        caller = replace(self._caller(given), promised_confinement=promised)

        await anyio.lowlevel.checkpoint_if_cancelled()
        self._work.starts[self._id] = start = Start(partial(verb, options | {"detach": True}, caller))
        reply = await self._waiting.until_started(start)
        if not is_running(reply):
            self._work.starts.pop(self._id, None)
        return reply

    def _options(self, arguments: Arguments, workspace: Path) -> Arguments:
        """The arguments as the API takes them. Paths start at the workspace, since the server's own is no guide."""
        options = dict(arguments)
        if "attach" in options:
            options["attach"] = [self._bounds.attachment(path, workspace) for path in options["attach"]]
        if "add_dir" in options:
            options["add_dir"] = [str(real_path(path, workspace)) for path in options["add_dir"]]
        if "hide" in options:
            options["hide"] = [str(real_path(path, workspace)) for path in options["hide"]]
        if "allow" in options:
            options["allow"] = list(dict.fromkeys(options["allow"]))
        if "json_schema" in options:
            options["json_schema"] = json.dumps(options["json_schema"])
        return options

    async def _change(self, tool: str, verb: Callable[..., Reply], arguments: Arguments) -> Reply:
        """`apply` or `undo`. One that outlasts its call, as a long check does, is taken up by `wait` or by a repeat."""
        run, posture = self._bounds.run(arguments.pop("run"))
        asked_for, job = (tool, json.dumps(arguments, sort_keys=True)), _job_of(run)
        if (earlier := self._work.changes.get(job)) and not earlier.reply.done():
            if earlier.asked_for != asked_for:
                raise invalid(f"An earlier `apply` or `undo` of run {run} has not ended.", "Call `wait` with it first.")
            return await self._changed(run)
        given = await consent.obtain(self._client, tool, real_path(posture.workspace), consent.grants_in(arguments))
        await anyio.lowlevel.checkpoint_if_cancelled()
        change = Change(asked_for, partial(verb, run, paths=arguments.get("paths", ()), caller=self._caller(given)))
        self._work.changes[job] = self._work.starts[self._id] = change
        return await self._changed(run)

    async def _changed(self, run: str) -> Reply:
        change = self._work.changes[_job_of(run)]
        if reply := await self._waiting.until_done(change.reply, "Writing the patch, or running its check"):
            self._work.changes.pop(_job_of(run), None)
            return reply
        return _still_at_work(run)

    def _caller(self, given: Mapping[Permit, str]) -> Caller:
        return Caller(self._client.name, {f"{option}={value}": how for (option, value), how in given.items()})


def _still_at_work(run: str) -> Reply:
    keys = {"run_id": run, "job_state": JobPlace.UNFINISHED, "reason": "The patch is still being written or checked."}
    return Reply(keys | {"next": Next(call=call_on("wait", run)), "status": Status.RUNNING}, exit_code(Status.RUNNING))


def _job_of(run: str) -> str:
    return job_of(find_run(run))
