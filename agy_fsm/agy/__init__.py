"""All that we know of agy: where it is, how to ask it, and how to read what it says."""
