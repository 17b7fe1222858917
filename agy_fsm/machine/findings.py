"""What the workspace and the structured output looked like after a turn, or after its check."""

from ..frozen import Frozen


class Findings(Frozen):
    """The changes are those of the job so far. Each list is a sample, since the receipt records this whole."""

    changed: int | None = None
    unknown_because: str = ""
    paths: tuple[str, ...] = ()
    diffstat: tuple[str, ...] = ()
    patch_path: str = ""
    patch_sha256: str = ""  # of the patch with its secrets masked
    secret_in_patch: tuple[str, ...] = ()
    unshown_digest: str = ""  # differs, within one run, when a masked or withheld file does
    # The runs whose changes these are, and the digests of what is stored of them all and of this one's turn.
    runs: tuple[str, ...] = ()
    changes_sha256: str = ""
    turn_sha256: str = ""  # empty if the job is this run alone
    out_of_scope: tuple[str, ...] = ()
    # What plan mode forbids: agy's changes of files, ignored files and git's state.
    changed_by_agy: tuple[str, ...] = ()
    changed_by_check: tuple[str, ...] = ()
    changed_by_others: tuple[str, ...] = ()
    taken_back: tuple[str, ...] = ()  # a later turn reverted a change that may have been the user's
    old_content_kept: tuple[str, ...] = ()  # of files that others may have renamed, and agy overwritten; and where
    # Touched after a run had ended and before it was compared, so that its part cannot be told. Not in the patch.
    changed_late: tuple[str, ...] = ()
    late_patch_path: str = ""
    git_changed: tuple[str, ...] = ()
    # Of the ignored files, and those behind links: what was lost; installed packages; and all, folder by folder.
    ignored_changed: tuple[str, ...] = ()
    packages_changed: tuple[str, ...] = ()
    ignored_summary: tuple[str, ...] = ()
    ignored_by_others: tuple[str, ...] = ()
    not_looked_at: tuple[str, ...] = ()
    # Completed writes that the comparison could not see, by where they landed.
    ignored_writes: tuple[str, ...] = ()
    outside_writes: tuple[str, ...] = ()
    # Those of the writes that break plan mode or a scope; and those that escaped an isolated copy.
    stray_writes: tuple[str, ...] = ()
    original_writes: tuple[str, ...] = ()
    original_changed: bool = False
    discarded_writes: tuple[str, ...] = ()  # by a private view
    overlapping_runs: tuple[str, ...] = ()
    # A guard had to rest on a comparison that began and then failed.
    comparison_failed: bool = False
    # Looked for only after a check that passed.
    check_changes: tuple[str, ...] = ()  # the files in which agy changed old tests, or what defines the check
    uninstalled: tuple[str, ...] = ()  # the manifests that ask for packages, although none was installed
    structured_output_path: str = ""
    schema_error: str = ""
