"""All that we know about agy.

Before a launch
    installation, probe_cache   which agy to run, and what it supports
    host                        what it needs from the machine
    settings, permissions       the saved rules, and those of one run
    rule_mistakes               rules that agy takes, and that match nothing
    shells                      sh and PowerShell: their syntax, and their commands that only read
    sign_in, account, remedies  how it signs in, its quota, and what the user can do about either
    startup                     the files that it executes unasked
    prompt                      what it is told

While it runs, `stream` turns its bytes into the machine's events, through
    framing, deltas, values     whole lines, a short cut for the commonest, and JSON of any shape
    steps, targets              what each tool did, and which rule a refused one lacks
    command_lines, reach        whether a command only reads, and which paths it names
    response                    its text, without the attempts that it abandoned
    diagnostics, causes         what its stderr means, and why a turn failed

Afterwards
    crashes                     how it died
    citations                   the files and lines that its answer points to
    plans                       an answer that it left in a file

`wording` holds the messages and names that a release of agy may change.
"""
