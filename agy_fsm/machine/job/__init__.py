"""The state machine of a job: what becomes of its changes once agy has made them. Start at rules.py."""
