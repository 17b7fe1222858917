"""Setting up a host agent: the `call-agy` skill's folder, and what the user should add to the host's own settings."""
