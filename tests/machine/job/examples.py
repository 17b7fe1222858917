"""A journal with every kind of event, for the tests of its format and for `make fuzz`."""

from agy_fsm.machine.job import events as e

from .life import Life

LONG_LIFE = Life().then(
    e.Worked("1", "1", True, ("a", "é")),
    e.Adopted("1", (e.Transfer("1", frozenset({("1", "é")})),)),
    e.Apply("1", ("a",), check="make `test`"),
    e.Planned("1", "r", files=(e.Write("a", "00", "11"),)),
    e.Done("1"),
    e.Checked("1", 2, tail="no\r\n"),
    e.Orphaned("1"),
    e.Undo("1", ("a",)),
    e.Obstructed("1", "full"),
    e.Undo("1"),
    e.Planned("1", "s"),
    e.Done("1"),
    e.Discard("1"),
    e.Done("1"),
)
JOURNAL = LONG_LIFE.journal().text()
