"""agy-fsm inside the real Claude Code and Codex, with a scripted model and the simulator as agy."""
