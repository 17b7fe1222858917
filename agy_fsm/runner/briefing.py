"""What agy is given: its directories, its prompt, its settings and its command line."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from .. import files
from ..agy import prompt
from ..agy.permissions import with_check
from ..agy.settings import Saved
from ..isolation.policy import Hidden
from ..isolation.site import Site
from ..machine.events import Baselined
from ..machine.run import Turn
from ..masking import mask
from ..receipt.history import History
from ..request.options import agy_flags
from ..request.values import Request
from ..text import go_duration
from ..workspace.git import Uncomparable
from ..workspace.listing import list_files

if TYPE_CHECKING:
    from ..agy.stream import Stream

# Windows allows a command line 32,767 characters in all, and quoting may double a value's length.
LONGEST_ARGUMENT = 6000
_BREAK_THE_SANDBOX = set("*?[")  # agy takes such a path for a glob, and then its --sandbox fails.


class Briefing:
    """It writes nothing until `stage` is called, so that a dry run can use it."""

    def __init__(
        self,
        request: Request,
        site: Site,
        hidden: Hidden,
        staging: Path,
        saved: Saved,
        mapped: bool = True,
        baseline: Baselined | None = None,
    ) -> None:
        """A run that will not start needs no map of its workspace, and says so with `mapped`."""
        self._terms, self._site, self._staging, self._saved = request.terms, site, staging, saved
        self._is_staged = False
        in_copy = [Path(site.redirect(str(path))) for path in hidden.paths]
        self._to_deny = [] if hidden.enforced else list(dict.fromkeys([*hidden.paths, *in_copy]))
        posture = replace(request.terms.posture, add_dirs=tuple(map(site.redirect, request.terms.posture.add_dirs)))
        check = mask(site.redirect_command(posture.verify))
        posture = replace(posture, verify=check, allow=with_check(posture.allow, check))
        self._allow = posture.allow
        commands = saved.commands(posture)
        needs_map = mapped and posture.mode and not commands.can_list_files
        self.prompt = prompt.assemble(
            "\n\n".join(filter(None, (site.redirect(request.task), site.notice))),
            site.seen_at,
            [site.redirect(hint) for hint in request.hints],
            posture,
            commands,
            self._map() if needs_map else None,
            [(attachment.name, attachment.text) for attachment in request.attachments],
            [str(path) for path in in_copy if path.is_relative_to(site.seen_at)],
            baseline,
        )
        # Where agy reads a prompt that is too long for a message.
        self.staged = None if prompt.fits_inline(self.prompt) else staging / "prompt.md"
        # agy starts commands in the folder that sorts first. Where ours would, a rule lets it read the prompt instead.
        ours, workspace = str(staging), str(site.seen_at)
        self.reads_by_rule = bool(self.staged) and (ours < workspace or ours.casefold() < workspace.casefold())
        added = [staging] if self.staged and not self.reads_by_rule else []
        self._exposed = (site.seen_at, *map(Path, posture.add_dirs), *added)

    def stage(self) -> None:
        """From now on, what agy is to read from a file is in the run's temp folder. Publishing removes that."""
        self._is_staged = True
        if self.staged:
            self._write(self.staged, self.prompt)

    @property
    def message(self) -> bytes:
        return prompt.as_message(prompt.pointer_to(self.staged) if self.staged else self.prompt)

    def repair_prompt(self, failure: str) -> str:
        return prompt.for_repair(failure)

    def command(self, agy: Path, turn: Turn, with_settings: bool) -> list[str]:
        """agy's command line. Every value is attached with `=`, and the prompt is never here."""
        values = {
            "conversation": turn.resumes,
            "json-schema": self._inline_or_filed(self._terms.posture.json_schema, "schema.json"),
            "settings": self._inline_or_filed(self._settings, "settings.json") if with_settings else "",
        }
        # A turn that names its conversation must not also ask for the latest.
        terms = replace(self._terms, continue_latest=False) if turn.resumes else self._terms
        return [
            str(agy),
            "--input-format=stream-json",
            "--output-format=stream-json",
            f"--print-timeout={go_duration(turn.budget)}",
            *(f"--add-dir={directory}" for directory in self._exposed),
            *agy_flags(terms),
            *(f"--{name}={value}" for name, value in values.items() if value),
        ]

    def stream(self) -> "Stream":
        """A reader for the output of one launch."""
        from ..agy.stream import Stream

        return Stream(self._site.original, [str(directory) for directory in self._exposed], self._to_deny)

    @cached_property
    def _settings(self) -> str:
        posture = self._terms.posture
        deny = [f"write_file({directory})" for directory in self._exposed if posture.read_only]
        deny += [f"read_file({path})" for path in self._to_deny if not set(str(path)) & _BREAK_THE_SANDBOX]
        allow = [f"read_file({self._staging})"] if self.reads_by_rule else []
        return self._saved.with_rules([*self._allow, *allow], deny)

    def _inline_or_filed(self, value: str, name: str) -> str:
        """A long value goes into a private file. That is written for each launch, since agy could have changed it."""
        if len(value) <= LONGEST_ARGUMENT:
            return value
        if self._is_staged:
            self._write(self._staging / name, value)
        return str(self._staging / name)

    def _write(self, file: Path, text: str) -> None:
        self._staging.mkdir(0o700, exist_ok=True)
        files.write_private(file, text)

    def _map(self) -> prompt.WorkspaceMap | None:
        # A dry run has made no copy yet.
        folder = self._site.directory if self._site.directory.is_dir() else Path(self._terms.posture.workspace)
        try:
            return prompt.WorkspaceMap(*list_files(folder, prompt.MOST_MAPPED_FILES))
        except Uncomparable:
            return None  # Only git can tell which files are ignored, and the run is warned that it failed.


def document_of(history: History) -> str:
    """What agy wrote in plan mode under its conversation's `brain/` folder, in place of a reply."""
    stored_prompt = next((artifact.path for artifact in history.artifacts if artifact.role == "prompt"), "")
    if not (history.run.terms.posture.read_only and history.run.conversation and stored_prompt):
        return ""
    from ..agy import plans

    with suppress(OSError):
        # The prompt was stored just before the launch, so anything older is an earlier turn's.
        found = plans.written_since(history.run.conversation, os.path.getmtime(stored_prompt))
        return "\n\n".join(map(str, found))
    return ""
