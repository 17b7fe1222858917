"""Performs the machine's effects. It decides nothing: whatever comes of one goes back as an event."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from .. import files
from ..agy.installation import environment
from ..agy.stream import Stream
from ..machine.effects import Command, Effect, Spawn
from ..machine.events import Event, Inspected, Published, Reaped, Verified
from ..machine.facts import Findings
from ..machine.run import Run
from ..machine.states import Stage
from ..machine.terms import SECOND
from ..machine.verdict import judge
from ..process.tree import Argv, Tree, shell_command
from ..records import claims
from ..records.store import RunFolder
from ..records.story import Story
from ..request.values import Request
from . import verification
from .attempt import Attempt
from .inbox import Inbox
from .inspection import inspect
from .preparation import Preparation
from .publishing import Publication

KEEPER_MARGIN = 10  # seconds by which a keeper's own deadline trails ours, for a supervisor that is frozen


class Performer:
    def __init__(self, request: Request, folder: RunFolder, story: Story, inbox: Inbox) -> None:
        self._request, self._folder, self._story, self._inbox = request, folder, story, inbox
        self._preparation = Preparation(request, folder)
        self._tree_lock = files.hold(folder.tree_lock)
        self._tree: Tree | None = None
        self._attempt: Attempt | None = None
        self._raw: BinaryIO | None = None
        self._notes: dict[str, str] = {}

    def perform(self, effect: Effect, run: Run, now: int) -> Event | None:
        """Returns the event that follows at once, if one does. Slow work reports through the inbox."""
        match effect:
            case Command.PREFLIGHT:
                self._inbox.in_background(self._preparation.preflight)
            case Command.PROBE:
                self._inbox.in_background(self._preparation.probe)
            case Spawn():
                self._spawn(effect, limit=run.hard_deadline - now)
            case Command.CLAIM_CONVERSATION:
                self._preparation.claim_conversation(self._story.conversation)
            case Command.TERMINATE if run.stage is Stage.TERMINATE and (not self._attempt or self._attempt.over):
                return Reaped()  # The launch itself failed.
            case Command.TERMINATE if self._tree:
                self._tree.terminate()
            case Command.KILL if self._tree:
                self._tree.kill()
            case Command.INSPECT:
                failed = Inspected(Findings(unknown_because="the inspection failed"))
                self._inbox.in_background(lambda: Inspected(inspect(self._folder, run, self._story)), failed)
            case Command.VERIFY:
                self._verify(run)
            case Command.PUBLISH:
                claims.release(self._folder)  # First, so that whoever sees the end can resume at once.
                prompt, request = self._preparation.briefing.prompt, self._request
                return Published(judge(run), self._publication(run).write(prompt, request.output, request.force))
        return None

    def without_handoff(self, run: Run) -> Published:
        report = self._publication(run).report()
        advice = "Read the receipt, since no handoff could be written."
        return Published(judge(run), replace(report, warnings=(*report.warnings, "no_handoff"), next=advice))

    def _publication(self, run: Run) -> Publication:
        raw_output = self._request.raw_output if self._raw else ""
        return Publication(self._folder, judge(run), run, self._story, self._notes, raw_output)

    def _spawn(self, spawn: Spawn, limit: int) -> None:
        prepared, briefing = self._preparation, self._preparation.briefing
        if (raw_output := self._request.raw_output) and self._raw is None:
            if self._request.force:
                Path(raw_output).unlink(missing_ok=True)
            self._raw = files.open_private(Path(raw_output))
        argv = briefing.command(prepared.agy, prepared.settings_to_send, spawn.posture, spawn.budget)
        tree = self._start(argv, environment(self._folder.run_id), limit)
        stream = Stream(spawn.posture.workspace if spawn.posture.isolate else "")
        self._attempt = Attempt(tree, stream, self._inbox, self._copy_raw)
        self._attempt.start(briefing.message)

    def _verify(self, run: Run) -> None:
        command, limit = shell_command(run.terms.posture.verify), run.terms.limits.verify_timeout
        try:
            tree = self._start(command, os.environ, limit, merge_output=True)
        except OSError:
            self._inbox.post(Verified(None))
            raise
        self._inbox.in_background(partial(verification.watch, tree), Verified(None))

    def _start(self, argv: Argv, env: Mapping[str, str], limit: int, merge_output: bool = False) -> Tree:
        directory = self._preparation.briefing.directory
        env = {**env, "PWD": str(directory)}
        self._tree = Tree(argv, directory, env, limit / SECOND + KEEPER_MARGIN, merge_output, self._tree_lock)
        return self._tree

    def _copy_raw(self, chunk: bytes) -> None:
        if self._raw and "raw_output_incomplete" not in self._notes:
            try:
                files.append(self._raw, chunk)
            except OSError as error:
                self._notes["raw_output_incomplete"] = f"Writing --raw-output failed: {error.strerror}."
