"""What people and hosts are told of a run: advice, the handoff, diagrams and the auditors' page."""
