"""Carries a run out: takes an event, steps the machine, appends to the receipt, performs the effects."""
