"""A job's changes across its runs: whose they are, how they add up, and how they are applied and undone.

A job is a run and the resumes that continue it. Each run stores two sets of changes, its own turn's and the job's so
far, and its receipt holds their digests. The guards judge the job's set, and `diff`, `apply` and `undo` read that
same set.

While a run is live:
    tracking       what the runner calls: a snapshot first, and a look after each turn and each check
    resumption     starts a resumed run from what its job has left changed, and hands it an `inheritance`
    inspection     one look at the workspace, which ends in the findings that the guards judge
    ledger         books what is new since the last look
    authorship     whose each change is, going by agy's steps and its `tool_writes`
    announcements  how `apply` and `undo` tell a live run that a write is theirs

Once it is over:
    ended_run      one run's findings and changes, compared late if the run never got that far
    lineage        which runs share a journal
    journal        that journal, brought up to date; `old_stores` adopts what the releases without one did
    state          the `job_state`, and with `advice` what follows from it
    job            which changes a command speaks of; `selection` reads the paths after RUN
    transfers      the loop of the job's machine, and storing and writing a plan
    apply          the effects of `apply`, and likewise `undo` and `discard`
    leftovers      what is still changed after an `undo`; `presence` looks for changes on disk
    left_in_copy   what no `apply` brings out of an isolated copy

Under both:
    composition    adding changes up, without what others did in between; `lines` does it within one file
    stored         changes on disk, and their digests
    description    changes in words; `ignored_changes` weighs and sums up those that git does not watch
"""
