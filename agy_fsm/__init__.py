"""Hand one bounded task to agy and get back a verdict that can be trusted."""

__version__ = "0.3.0"
