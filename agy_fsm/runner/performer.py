"""Performs the machine's effects. It decides nothing: whatever comes of one goes back as an event."""

import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from .. import files
from ..agy import prompt
from ..agy.installation import environment
from ..agy.settings import Saved
from ..isolation.policy import Launch
from ..isolation.site import Site
from ..machine.effects import Effect
from ..machine.events import Baselined, Controlled, Event, Inspected, Published, Reaped, Verified
from ..machine.facts import Artifact
from ..machine.findings import Findings
from ..machine.run import Origin
from ..machine.status import judge
from ..machine.terms import SECOND
from ..machine.warnings import Warn
from ..masking import mask
from ..process.tree import Tree
from ..receipt.history import History
from ..receipt.writer import write_artifact
from ..report import recovery
from ..request.values import Request
from ..store import claims
from ..store.folders import RunFolder
from ..text import sample
from .briefing import document_of
from .inbox import Inbox
from .probe import Probe

if TYPE_CHECKING:
    from ..report.publication import Publication
    from .attempt import Attempt
    from .checking import Checking

# These are imported while the snapshot waits for git, which makes a short run that much quicker.
NEEDED_LATER = (".attempt", "..jobs.inspection", "..report.publication")
KEEPER_MARGIN = 10  # seconds by which a keeper's own deadline trails ours, for a supervisor that is frozen
THREAD_PATIENCE = 0.5  # seconds


class Performer:
    def __init__(self, request: Request, folder: RunFolder, saved: Saved, history: History, inbox: Inbox) -> None:
        self._request, self._folder, self._history, self._inbox = request, folder, history, inbox
        self._probe = Probe(request, folder, saved)
        self._tree_lock = files.hold(folder.tree_lock)
        self._trees: list[Tree] = []
        self._first_tree: Tree | None = None  # made early, so that it is ready when the probes have passed
        self._attempt: Attempt | None = None
        self._raw: BinaryIO | None = None
        self._warnings: dict[str, str] = {}
        self._artifacts: dict[str, Artifact] = {}  # by path, of what is written after the launch

    def perform(self, effect: Effect) -> None:
        """Starts the effect, and returns at once. Slow work reports through the inbox."""
        probe, inbox = self._probe, self._inbox
        match effect:
            case Effect.PREFLIGHT:
                self._first_tree = Tree(lock=self._tree_lock)
                inbox.in_background(probe.preflight)
            case Effect.CHECK_TRUST:
                inbox.in_background(probe.check_trust)
            case Effect.CHECK_HOST:
                inbox.in_background(probe.check_host)
            case Effect.COPY:
                inbox.in_background(partial(probe.isolate, probe.isolation.make_copy))
            case Effect.OPEN_VIEW:
                inbox.in_background(partial(probe.isolate, lambda: probe.isolation.open_view(probe.cleared.agy.path)))
            case Effect.REDIRECT:
                inbox.in_background(partial(probe.isolate, probe.isolation.redirect))
            case Effect.SNAPSHOT:
                inbox.in_background(probe.snapshot)
                for module in NEEDED_LATER:
                    import_module(module, __package__)
            case Effect.BASELINE:
                self._baseline()
            case Effect.ATTRIBUTE:
                from .baseline import attribute

                inbox.in_background(partial(attribute, self._folder, self._history))
            case Effect.BRIEF:
                inbox.in_background(partial(probe.brief, self._history.baseline))
            case Effect.RECHECK_TRUST:
                inbox.in_background(probe.recheck_trust)
            case Effect.LAUNCH:
                self._launch()
            case Effect.CLAIM_CONVERSATION:
                probe.claim_conversation(self._history.run.conversation)
            case Effect.STOP_AGY if self._attempt is None or self._attempt.over:
                inbox.post(Reaped())  # The launch itself failed, so there is no tree.
            case Effect.STOP_AGY | Effect.STOP_VERIFY if self._trees:
                self._trees[-1].terminate()
            case Effect.KILL if self._trees:
                self._trees[-1].kill()
            case Effect.INSPECT:
                self._inspect(probe.tracking.after_turn, lambda found: self._checking.after_turn(found))
            case Effect.REINSPECT:
                self._inspect(probe.tracking.after_check, lambda found: self._checking.after_check(found))
            case Effect.VERIFY:
                self._verify()
            case Effect.SET_ASIDE:
                inbox.in_background(self._checking.set_aside, Controlled(None, why_unmade="of a fault"))
            case Effect.CONTROL:
                self._check(self._checking.control_site, self._controlled, Controlled(None))
            case Effect.PUBLISH:
                inbox.drop_work_under_way()  # A fault in what a cancel or a timer overtook is no fault in publishing.
                inbox.in_background(self._publish)
            case Effect.SALVAGE:
                inbox.post(self.without_handoff())

    def without_handoff(self) -> Published:
        publication = self._publication()
        return Published(publication.status, publication.report_without_handoff())

    def close(self) -> None:
        """Ends whatever still runs, and lets go of all that the run holds."""
        with ExitStack() as steps:  # In reverse order, and each whatever comes of the others.
            steps.callback(files.release, self._tree_lock)
            steps.callback(claims.release, self._folder)
            steps.callback(shutil.rmtree, self._folder.staging, ignore_errors=True)
            steps.callback(self._probe.isolation.close, launched=bool(self._history.run.turns))
            steps.callback(self._probe.tracking.close)
            if self._raw:
                steps.callback(self._raw.close)
            steps.callback(self._inbox.join, THREAD_PATIENCE)
            for tree in filter(None, (self._first_tree, *self._trees)):
                steps.callback(tree.close)

    def _launch(self) -> None:
        from .attempt import Attempt

        run, probe, briefing = self._history.run, self._probe, self._probe.briefing
        message = briefing.message
        if run.turn.origin is Origin.REPAIR:
            text = briefing.repair_prompt(recovery.of_repair(self._history))
            self._keep("prompt", self._folder.repair_prompt(run.repairs), text)
            message = prompt.as_message(text)
        if (raw_output := self._request.raw_output) and self._raw is None:
            if self._request.force:
                Path(raw_output).unlink(missing_ok=True)
            self._raw = files.open_private(Path(raw_output))
        argv = briefing.command(probe.cleared.agy.path, run.turn, probe.cleared.sends_settings)
        launch = probe.isolation.site.for_agy(argv, environment(self._folder.run_id))
        tree, self._first_tree = self._first_tree or Tree(lock=self._tree_lock), None
        self._start(tree, launch, run.hard_deadline - self._history.last_event_at)
        self._attempt = Attempt(tree, briefing.stream(), self._inbox, self._copy_raw)
        self._attempt.start(message)

    def _baseline(self) -> None:
        from .baseline import outcome

        site = self._probe.isolation.site
        self._check(
            site,
            lambda code, tail, env: outcome(code, tail, self._history, site, env, self._folder.home),
            Baselined(None),
        )

    def _verify(self) -> None:
        checking = self._checking

        def ended(code: int | None, tail: str, _: object) -> Verified:
            return Verified(code, tail, checking.read_changes())

        self._check(self._probe.isolation.site, ended, Verified(None), just_before=checking.watch)

    def _controlled(self, code: int | None, tail: str, _: object) -> Controlled:
        event, earlier = self._checking.controlled(code, tail), self._history.run.findings
        if not (earlier and self._checking.control_borrowed):
            return event
        found = self._compared(self._probe.tracking.after_check)
        found = replace(found, check_changes=earlier.check_changes, uninstalled=earlier.uninstalled)
        return replace(event, findings=self._with_structured_output(found))

    @cached_property
    def _checking(self) -> "Checking":
        from .checking import Checking

        return Checking(self._folder, self._history, self._probe.isolation)

    def _check(
        self,
        site: Site,
        ended: Callable[[int | None, str, Mapping[str, str]], Event],
        after_fault: Event,
        just_before: Callable[[], None] = lambda: None,
    ) -> None:
        """Runs `--verify`. `ended` makes the event of its exit code, the end of its output and its environment."""
        from .check import follow

        terms = self._history.run.terms
        try:
            launch = site.for_check(terms.posture.verify, os.environ)
            just_before()
            tree = self._start(Tree(merge_output=True, lock=self._tree_lock), launch, terms.limits.verify_timeout)
        except Exception:
            self._inbox.post(after_fault)
            raise
        self._inbox.in_background(lambda: ended(*follow(tree), launch.env), after_fault)

    def _start(self, tree: Tree, launch: Launch, limit: int) -> Tree:
        self._trees.append(tree.start(*launch, limit / SECOND + KEEPER_MARGIN))
        return tree

    def _inspect(self, compare: Callable[[History], Findings], for_the_check: Callable[[Findings], Findings]) -> None:
        def inspect() -> Inspected:
            findings = self._compared(compare)
            if self._request.terms.posture.verify:
                findings = for_the_check(findings)
            return Inspected(self._with_structured_output(findings))

        failed = Findings(unknown_because="the inspection failed", comparison_failed=True)
        self._inbox.in_background(inspect, Inspected(failed))

    def _compared(self, compare: Callable[[History], Findings]) -> Findings:
        from ..jobs.redirects import with_redirects

        findings = with_redirects(compare(self._history), self._folder, self._history)
        return self._probe.isolation.with_discarded(findings)

    def _with_structured_output(self, findings: Findings) -> Findings:
        history = self._history
        if not (wanted := history.run.terms.posture.json_schema):
            return findings
        from ..request.schema import mismatch

        structured = history.result.structured if history.result else ""
        if problem := mismatch(wanted, structured):
            return replace(findings, schema_error=problem)
        path = self._folder.beside_handoffs(history.run.conversation, "structured.json")
        files.make_folder(path.parent)
        self._keep("structured-output", path, structured + "\n")
        return replace(findings, structured_output_path=str(path))

    def _publish(self) -> Published:
        claims.release(self._folder)  # First, so that whoever sees the end can resume at once.
        for artifact in self._probe.record_prompt():
            if artifact not in self._history.artifacts:
                self._artifacts[artifact.path] = artifact
        publication = replace(self._publication(), document=document_of(self._history))
        text, request = mask(self._probe.briefing.prompt), self._request
        if request.terms.posture.json_schema:
            from ..review.confirmation import review_in

            publication = replace(publication, review=review_in(self._folder, self._history))
        if request.terms.posture.read_only and not publication.review:
            from .citations import with_citations_checked

            publication = with_citations_checked(publication, text)
        return Published(publication.status, publication.write(text, request.output, request.force))

    def _publication(self) -> "Publication":
        from ..report.publication import Publication

        warnings = {**dict(self._request.warnings), **self._warnings}
        if named := list(self._history.hidden_named):
            text = f"A step of agy's named {sample(named)}, which no view could hide, so it may have read that."
            warnings[Warn.HIDDEN_PATH_NAMED.code] = text
        raw_output = self._request.raw_output if self._raw else ""
        status, artifacts = judge(self._history.run), tuple(self._artifacts.values())
        return Publication(self._folder, status, self._history, warnings, artifacts, raw_output)

    def _keep(self, role: str, path: Path, text: str) -> None:
        self._artifacts[str(path)] = write_artifact(role, path, text)

    def _copy_raw(self, chunk: bytes) -> None:
        if self._raw and Warn.RAW_OUTPUT_INCOMPLETE.code not in self._warnings:
            try:
                files.append(self._raw, chunk)
            except OSError as error:
                self._warnings[Warn.RAW_OUTPUT_INCOMPLETE.code] = f"Writing --raw-output failed: {error.strerror}."
