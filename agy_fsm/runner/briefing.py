"""What agy is given: its directories, its prompt and its command line."""

from dataclasses import replace
from pathlib import Path

from .. import files
from ..agy import prompt
from ..agy.permissions import expanded
from ..agy.settings import Saved
from ..machine.run import Turn
from ..receipt.history import History
from ..request.options import agy_flags
from ..request.values import Request
from ..text import go_duration
from .site import Site


class Briefing:
    def __init__(self, request: Request, site: Site, staging: Path, saved: Saved) -> None:
        posture = request.terms.posture
        add_dirs = tuple(map(site.redirect, posture.add_dirs))
        hints = [site.redirect(hint) for hint in request.hints]
        self._terms, self._saved = request.terms, saved
        self.prompt = prompt.assemble(
            site.redirect(request.task), site.seen_at, hints, replace(posture, add_dirs=add_dirs)
        )
        # Where agy reads a prompt that is too long for a message.
        self.staged = None if prompt.fits_inline(self.prompt) else staging / "prompt.md"
        self._exposed = (site.seen_at, *map(Path, add_dirs), *([staging] if self.staged else []))

    def stage(self) -> None:
        """Writes the files that agy is to read, in the run's temp folder. Publishing removes it."""
        if self.staged:
            self.staged.parent.mkdir(0o700)
            files.write_private(self.staged, self.prompt)

    @property
    def message(self) -> bytes:
        return prompt.as_message(prompt.pointer_to(self.staged) if self.staged else self.prompt)

    def repair_prompt(self, failure: str) -> str:
        return f"{prompt.FIRST_LINE}\n\n{failure}\n"

    def command(self, agy: Path, turn: Turn, with_settings: bool) -> list[str]:
        """agy's command line. Every value is attached with `=`, and the prompt is never here."""
        posture = self._terms.posture
        deny = [f"write_file({directory})" for directory in self._exposed if posture.read_only]
        values = {
            "conversation": turn.resumes,
            "json-schema": posture.json_schema,
            "settings": self._saved.with_rules(expanded(posture.allow), deny) if with_settings else "",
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


def document_of(history: History) -> str:
    """What agy wrote under its conversation's `brain/` folder in place of a reply."""
    return ""
