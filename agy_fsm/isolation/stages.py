"""The work of the stages `copy`, `view`, `redirect` and `set-aside`. The rule table says which a run goes through."""

import os
import threading
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from .. import files
from ..machine.events import Passed
from ..machine.facts import Capability
from ..machine.findings import Findings
from ..machine.terms import Posture
from ..machine.warnings import Warn
from ..problem import invalid
from ..request.values import Request
from ..store.folders import RunFolder
from ..store.homes import homes
from ..store.removal import remove
from ..text import bounded
from . import copies
from .policy import NOTHING_HIDDEN, Hidden, NoView, Policy, View
from .site import CopyAtOwnPath, CopyInView, InPlace, Site
from .view import support

if TYPE_CHECKING:
    from .control import ControlSite, LeftOut
    from .copy.setup import IsolatedCopy
    from .survey import Survey

MOST_LISTED = 40
LAYERS = "layers"


class Isolation:
    """Holds what the stages set up. Until they have, `site` is only planned, which is all that a refused run needs."""

    def __init__(self, request: Request, folder: RunFolder, ours: Sequence[Path]) -> None:
        self._request, self._folder, self._posture, self._ours = request, folder, request.terms.posture, ours
        self._workspace = Path(self._posture.workspace)
        self._copy: IsolatedCopy | None = None
        self._why_no_view = ""
        self._held, self._closing, self._closed = ExitStack(), threading.Lock(), False
        self._linked: Sequence[Path] = ()
        self._of_check: Policy | None = None
        self._control_view: View | None = None
        self.site = planned_site(request, folder, in_view=False)
        self.hidden = NOTHING_HIDDEN

    def make_copy(self) -> Passed:
        """Raises `Uncomparable` or a `Problem`, as the other stages do."""
        from .copy.setup import IsolatedCopy

        self._copy = IsolatedCopy(self._request, self._folder, self._ours)
        return Passed()

    def open_view(self, agy: Path) -> Passed:
        copy, survey = self._copy, survey_of(self._posture, self._ours)
        self.hidden = hidden_from(self._posture, survey, self._folder, [agy])
        try:
            # A copy is furnished differently for a view, so it is first asked whether there can be one.
            if copy and (why_none := why_no_view_for(self._request)):
                raise NoView(why_none)
            view = self._hold(self._open(survey))
        except (NoView, OSError) as error:
            self._why_no_view = str(error)
            if self._request.caller.promised_confinement:
                reason = f"This tool promises that a review can only read, but here it has no private view: {error}."
                raise invalid(reason, "Ask the user whether to run the review from the command line.") from error
            return Passed(no_view=self._why_no_view)
        self.hidden = self.hidden._replace(enforced=Capability.HIDE in view.can)
        if copy and Capability.RELOCATE in view.can:
            copy.note_view()
            self.site = CopyInView(copy, self._workspace, view)
        elif not copy:
            self.site = InPlace(self._workspace, view)
        return Passed(can=view.can, warnings=self._left_out())

    def redirect(self) -> Passed:
        copy = self._copy
        assert copy
        redirection = copy.without_view(self._why_no_view)
        began_in_place = bool(self._request.continues and self._request.terms.conversation and not self._request.copy)
        self.site = CopyAtOwnPath(copy.directory, self._workspace, redirection, copy.was_seen_in_view or began_in_place)
        return Passed(warnings=self._left_out(copy.dead_links))

    def wait_until_ready(self) -> None:
        """Called before anything may write where agy will work."""
        if self._copy:
            self._copy.wait_until_ready()

    def set_aside(self, root: Path, left_out: "LeftOut", scripts: Collection[str]) -> "ControlSite":
        """Makes the workspace of a control run. Raises `Unmade`, `Uncomparable` or `OSError`."""
        from ..checks.demands import demands_of
        from . import control

        site, posture, scratch = self.site, self._posture, files.make_folder(self._folder.control)
        needs_view = bool(site.view) and (posture.isolate or posture.confine)
        is_linked = not all(files.is_linkless((root / path).parent) for path in left_out)
        needs_copy = posture.isolate or is_linked or demands_of(posture.verify, site.directory, os.environ).client
        if needs_view or not needs_copy:
            try:
                self._control_view = view = self._hold(self._open_for_control(control.shared_build_folder()))
            except (NoView, OSError) as error:
                if needs_view:
                    raise control.Unmade(f"it got no private view ({error})") from error
            else:
                return control.in_layer(view, root, site.seen_at, len(site.directory.relative_to(root).parts), left_out)
        ours = [] if posture.isolate else self._ours
        return control.in_scratch_copy(self._request, site.directory, scratch, ours, left_out, scripts)

    def drop_control(self) -> None:
        view, self._control_view = self._control_view, None
        if view:
            view.close()
        with suppress(OSError):  # `prune` takes what a surviving process keeps us from removing.
            remove(self._folder.control)

    def with_discarded(self, findings: Findings) -> Findings:
        if not self.site.view:
            return findings

        def unshielded(paths: Sequence[str]) -> tuple[str, ...]:
            return tuple(path for path in paths if not any(map(Path(path).is_relative_to, self._linked)))

        outside, stray = unshielded(findings.outside_writes), unshielded(findings.stray_writes)
        findings = replace(findings, outside_writes=outside, stray_writes=stray)
        return _with_writes(findings, self.site.view.discarded(), self._workspace)

    def close(self, launched: bool) -> None:
        """Called once, when the run is over, however it ended. A new copy in which agy never worked goes too."""
        with self._closing:
            self._closed = True
        self._held.close()
        self.drop_control()
        if self._copy and not launched:
            self._copy.discard_if_new()

    def _open(self, survey: "Survey") -> View:
        posture, folder = self._posture, self._folder
        if reason := support.ruled_out():
            raise NoView(reason)
        exposed = [self._workspace, *map(Path, posture.add_dirs)]
        relocation = self._copy.for_view() if self._copy else None
        linked = survey.linked if posture.read_only or posture.isolate else []
        # A view reaches its copy by another path, so it can also hide the copies, which hold secret files too.
        hidden = [*self.hidden.paths, *(copies.places_in(folder.home) if self.hidden.paths else ())]
        policy = Policy(posture.wants, exposed, folder.staging, [folder.home, *self._ours], relocation, linked, hidden)
        # The check is the user's own command, so only what they asked for holds it in, and not a review's defaults.
        unasked = set() if posture.confine else {Capability.CONFINE}
        of_check = replace(policy, wants=policy.wants - unasked, hidden=hidden if posture.hide else ())
        self._linked, self._of_check = linked, of_check
        try:
            return support.open_view(policy, of_check, folder.path / LAYERS)
        except NoView:
            if policy.wants == of_check.wants or self._request.caller.promised_confinement:
                raise
        # A machine that cannot confine a review may still discard and hide.
        return support.open_view(replace(policy, wants=of_check.wants), of_check, folder.path / LAYERS)

    def _open_for_control(self, build_folder: Path | None) -> View:
        """It shows what the check has just seen, and discards every write."""
        if reason := support.ruled_out():
            raise NoView(reason)
        folder, exposed = self._folder, [self._workspace, *map(Path, self._posture.add_dirs)]
        policy = Policy(frozenset(), exposed, folder.staging, [folder.home, *self._ours])
        if self.site.view and self._of_check:
            self.site.view.save()
            policy = self._of_check
        linked = [*(policy.linked or survey_of(self._posture, self._ours).linked), *filter(None, [build_folder])]
        policy = replace(policy, wants=policy.wants | {Capability.DISCARD}, linked=linked)
        return support.open_view(policy, policy, folder.control / LAYERS)

    def _hold(self, view: View) -> View:
        """A run may end, by a cancel, while its view is still being set up on another thread."""
        with self._closing:
            if not self._closed:
                self._held.callback(view.close)
                return view
        view.close()
        return view

    def _left_out(self, dead_links: Sequence[str] = ()) -> tuple[tuple[str, str], ...]:
        lacks = {
            "These ignored paths are not in the copy": self._copy.left_out if self._copy else (),
            "These links lead out of the repository, and from the copy they lead nowhere": dead_links,
        }
        text = " ".join(f"{what}: {', '.join(bounded(paths, MOST_LISTED))}." for what, paths in lacks.items() if paths)
        return (Warn.IGNORED_LEFT_OUT.saying(text),) if text else ()


def survey_of(posture: Posture, ours: Sequence[Path]) -> "Survey":
    from .survey import Survey

    return Survey([Path(folder) for folder in (posture.workspace, *posture.add_dirs)], ours)


def hidden_from(posture: Posture, survey: "Survey", folder: RunFolder, needed: Sequence[Path]) -> Hidden:
    if Capability.HIDE not in posture.wants:
        return NOTHING_HIDDEN
    from .hidden import hidden_paths

    # A run's snapshot keeps copies of the ignored files.
    return Hidden(hidden_paths(posture, survey, [home / "runs" for home in homes()], [*needed, folder.staging]))


def why_no_view_for(request: Request) -> str:
    """Why this run could have none. Empty if it could."""
    if request.terms.posture.isolate:
        from .copy.setup import why_the_check_forbids_a_view

        return why_the_check_forbids_a_view(request) or support.why_no_view()
    return support.why_no_view()


def planned_site(request: Request, folder: RunFolder, in_view: bool) -> Site:
    """Where a run would work. Nothing is set up, so nothing can be started there."""
    workspace = Path(request.terms.posture.workspace)
    if not request.terms.posture.isolate:
        return InPlace(workspace)
    directory = Path(request.copy or copies.root_of(copies.planned_copy(folder)))
    if in_view:
        return Site(directory, workspace, None)
    from .copy.redirection import Redirection

    spellings = filter(None, (str(workspace), request.workspace_as_typed))
    return CopyAtOwnPath(directory, workspace, Redirection(dict.fromkeys(spellings, directory)))


def with_discarded_by_abandoned(findings: Findings, folder: RunFolder, workspace: Path) -> Findings:
    """Reads the layers that a killed plan run left behind."""
    return _with_writes(findings, support.discarded_in(folder.path / LAYERS), workspace)


def _with_writes(findings: Findings, paths: Sequence[Path], workspace: Path) -> Findings:
    files_first = sorted(paths, key=lambda path: ".git" in path.parts)
    names = [str(path.relative_to(workspace) if path.is_relative_to(workspace) else path) for path in files_first]
    return replace(findings, discarded_writes=tuple(bounded(names, MOST_LISTED)))
