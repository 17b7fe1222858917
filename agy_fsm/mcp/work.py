"""The API's blocking verbs, run in threads, so that a call shows progress and returns before any host's timeout."""

import asyncio
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import partial
from typing import Any

from .. import api
from ..api.reply import Reply, of_problem
from ..machine.status import Status
from ..problem import Problem
from ..runner.observer import Observer
from ..store.folders import RunFolder
from .client import Client

# Seconds. A call must return within 50, and the shortest timeout of any host is 60.
PATIENCE = 45.0
PROGRESS_INTERVAL = 2.0


def in_thread(verb: Callable[[], Reply]) -> asyncio.Future[Reply]:
    """Starts the verb now. It finishes even if its call is cancelled, and the server waits for it before it exits."""

    def replied() -> Reply:
        try:
            return verb()
        except Problem as problem:
            return of_problem(problem)

    return asyncio.get_running_loop().run_in_executor(None, replied)


class Start(Observer):
    """The start of a detached run, which can be cancelled even before the run has an id."""

    def __init__(self, verb: Callable[..., Reply]) -> None:
        self.run_id = ""
        self._known = threading.Event()  # It has its id, or never will.
        self.reply = in_thread(partial(self._start, verb))

    def began(self, folder: RunFolder) -> None:
        self.run_id = folder.run_id
        self._known.set()

    def cancel(self) -> None:
        in_thread(self._cancel)

    def _start(self, verb: Callable[..., Reply]) -> Reply:
        try:
            return verb(observer=self)
        finally:
            self._known.set()

    def _cancel(self) -> Reply:
        self._known.wait()
        return api.cancel(self.run_id) if self.run_id else Reply({})


class Change(Observer):
    """An `apply` or an `undo`, whose check can be stopped even before the command has begun."""

    def __init__(self, asked_for: Hashable, verb: Callable[..., Reply]) -> None:
        self.asked_for = asked_for
        self._stop: Future[Callable[[str], None]] = Future()
        self.reply = in_thread(partial(verb, observer=self))

    def may_cancel(self, cancel: Callable[[str], None]) -> None:
        self._stop.set_result(cancel)

    def cancel(self, by: str = "the host") -> None:
        self._stop.add_done_callback(lambda stop: stop.result()(by))


class Work:
    """What a server has begun that can outlast a call."""

    def __init__(self) -> None:
        self.starts: dict[Hashable, Start | Change] = {}  # by the id of the request, while it may go on
        self.changes: dict[str, Change] = {}  # by job, until their replies are handed over

    async def wind_down(self, by: str) -> None:
        """Stops each check, and waits until its files are put back. Runs are detached, and go on."""
        changes = [*self.changes.values()]
        for change in changes:
            change.cancel(by)
        await asyncio.gather(*(change.reply for change in changes))


class Waiting:
    """One call's share of time."""

    def __init__(self, client: Client) -> None:
        self._client, self._began, self._patience = client, time.monotonic(), PATIENCE

    def shorten(self, seconds: float) -> None:
        self._patience = min(self._patience, seconds)

    async def until_done(self, work: asyncio.Future[Reply], doing: str) -> Reply | None:
        """The work's reply, or None once the call's time is up."""
        while True:
            await asyncio.wait([work], timeout=self._slice())
            if work.done():
                return work.result()
            if self._left() <= 0:
                return None
            await self._client.show_progress(self._elapsed(), doing)

    async def until_started(self, start: Start) -> Reply:
        """The run's result; or `RUNNING`, even if agy has not been started yet."""
        reply = None
        while reply is None:
            reply = await self.until_done(start.reply, "Starting agy")
            if reply is None and start.run_id:
                return await self.until_ended([start.run_id])
        return await self.until_ended([start.run_id]) if is_running(reply) else reply

    async def until_ended(self, runs: list[str]) -> Reply:
        while True:
            reply = await in_thread(partial(api.wait, runs, f"{self._slice():.3f}s"))
            if not is_running(reply) or self._left() <= 0:
                return reply
            await self._client.show_progress(self._elapsed(), _progress(reply.keys))

    def _elapsed(self) -> float:
        return time.monotonic() - self._began

    def _left(self) -> float:
        return self._patience - self._elapsed()

    def _slice(self) -> float:
        return max(0.05, min(PROGRESS_INTERVAL, self._left()))


def is_running(reply: Reply) -> bool:
    return bool(reply.keys.get("status") == Status.RUNNING)


def _progress(keys: dict[str, Any]) -> str:
    if "runs" in keys:
        return str(keys["reason"])
    steps = f"{keys.get('tools_completed', 0)} tool steps done"
    return f"{keys['run_id']}: {keys.get('tool') or keys['state']}, {steps}"
