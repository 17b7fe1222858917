"""A job's changes across its runs: whose they are, how they add up, and how they are applied and undone."""
