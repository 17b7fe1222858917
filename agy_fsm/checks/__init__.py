"""What a `--verify` command consists of, and what it makes use of.

`alterations` says which of agy's changes are changes to the check, and `reads` observes what a check has opened. The
rest reads commands and files as text, which can be wrong. So it only chooses a route or a further run of the check.
"""
