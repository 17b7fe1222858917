"""What agy is given: its directories, its prompt and its command line."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..agy import prompt
from ..agy.invocation import command_line
from ..agy.settings import Saved
from ..machine.terms import Posture
from ..request.values import Request
from ..workspace.isolation import redirect


@dataclass(frozen=True)
class Briefing:
    request: Request
    directory: Path
    exposed: tuple[Path, ...]
    prompt: str
    staged: Path | None  # where agy reads a prompt that is too long for a message

    @classmethod
    def of(cls, request: Request, directory: Path, staging: Path) -> "Briefing":
        """`directory` is the workspace, or its place in an isolated copy."""
        posture = request.terms.posture

        def moved(text: str) -> str:
            originals = (posture.workspace, request.workspace_as_typed or posture.workspace)
            return redirect(text, originals, directory) if posture.isolate else text

        add_dirs = tuple(map(moved, posture.add_dirs))
        hints = [moved(hint) for hint in request.hints]
        text = prompt.assemble(moved(request.task), directory, hints, replace(posture, add_dirs=add_dirs))
        staged = None if prompt.fits_inline(text) else staging / "prompt.md"
        exposed = (directory, *map(Path, add_dirs), *([staging] if staged else []))
        return cls(request, directory, exposed, text, staged)

    @property
    def message(self) -> bytes:
        return prompt.as_message(prompt.pointer_to(self.staged) if self.staged else self.prompt)

    def command(self, agy: Path, saved: Saved | None, posture: Posture, budget: int) -> list[str]:
        """`saved` is None if no settings are to be sent."""
        deny = [f"write_file({directory})" for directory in self.exposed if posture.read_only]
        settings = saved.with_rules(posture.allow, deny) if saved else ""
        return command_line(agy, replace(self.request.terms, posture=posture), self.exposed, settings, budget)
