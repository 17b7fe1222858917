"""The state machine of one run. Pure: no clock, no files, no processes."""
