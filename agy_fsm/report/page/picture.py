"""The geometry of the state machine's picture. The places stand still, and only a run's own moves are drawn."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from ...machine.places import MEANINGS, STAGES_OF, Place, Stage, State
from ...receipt.trail import Stay

BOX_WIDTH, BOX_HEIGHT, ROW_HEIGHT = 88, 24, 43
LEFT, MIDDLE, RIGHT = 48, 184, 312  # the centres of the columns
# The usual way runs down the middle. What goes wrong is to its right, and the way back to its left.
_GRID: dict[Place, tuple[int, float]] = {
    State.PREFLIGHT: (MIDDLE, 0),
    State.PROBE: (MIDDLE, 1),
    State.LAUNCHING: (MIDDLE, 2),
    State.STREAMING: (MIDDLE, 3),
    State.IDLE_WARNED: (RIGHT, 3),
    State.RETRYING: (LEFT, 3),
    Stage.LINGER: (MIDDLE, 4.3),
    Stage.TERMINATE: (RIGHT, 4.3),
    Stage.KILL: (RIGHT, 5.3),
    Stage.INSPECT: (MIDDLE, 5.3),
    Stage.VERIFY: (MIDDLE, 6.3),
    Stage.ABORT_VERIFY: (RIGHT, 6.3),
    Stage.REINSPECT: (MIDDLE, 7.3),
    Stage.PUBLISH: (MIDDLE, 8.3),
    Stage.SALVAGE: (RIGHT, 8.3),
    State.DONE: (MIDDLE, 9.7),
}


class Box(NamedTuple):
    """`x` and `y` are its centre."""

    x: float
    y: float
    width: float = BOX_WIDTH
    height: float = BOX_HEIGHT

    @property
    def left(self) -> float:
        return self.x - self.width / 2

    @property
    def right(self) -> float:
        return self.x + self.width / 2

    @property
    def top(self) -> float:
        return self.y - self.height / 2

    @property
    def bottom(self) -> float:
        return self.y + self.height / 2


class Node(NamedTuple):
    name: str
    meaning: str
    box: Box
    visits: int


class Arrow(NamedTuple):
    source: str
    target: str
    curve: str  # an SVG path


class Picture(NamedTuple):
    nodes: list[Node]
    arrows: list[Arrow]
    frame: Box  # of `finalizing`
    has_stages: bool
    width: float
    height: float


_BOXES: dict[str, Box] = {place: Box(x, round(16 + row * ROW_HEIGHT)) for place, (x, row) in _GRID.items()}
_FRAME_TOP, _FRAME_BOTTOM = _BOXES[Stage.LINGER].top - 12, _BOXES[Stage.PUBLISH].bottom + 20
_FRAME = Box((MIDDLE + RIGHT) / 2 - 12, (_FRAME_TOP + _FRAME_BOTTOM) / 2, 256, _FRAME_BOTTOM - _FRAME_TOP)
# A receipt without stages enters and leaves `finalizing` as a whole.
_BOXES[State.FINALIZING] = Box(MIDDLE, _FRAME.y, 2 * (MIDDLE - _FRAME.left), _FRAME.height)


def draw(stays: Sequence[Stay]) -> Picture:
    # `probe` is drawn as one box, whatever its stages.
    path = [place for place, _ in groupby(State.PROBE if s.place in STAGES_OF[State.PROBE] else s.place for s in stays)]
    visits = Counter(path)
    has_stages = State.FINALIZING not in visits
    places = [place for place in _GRID if has_stages or isinstance(place, State)]
    moves = dict.fromkeys(pairwise(path))
    return Picture(
        [Node(place, MEANINGS[place], _BOXES[place], visits[place]) for place in places],
        [Arrow(*move, _curve(*map(_BOXES.__getitem__, move))) for move in moves if _BOXES.keys() >= set(move)],
        _FRAME,
        has_stages,
        _FRAME.right + 4,
        _BOXES[State.DONE].bottom + 4,
    )


def _curve(source: Box, target: Box) -> str:
    if source.x == target.x:
        return _down_a_column(source, target)
    if source.x == LEFT:  # out of `retrying`: up to another launch, or down to the inspection
        start = source.top if target.y < source.y else source.bottom
        return f"M{source.x + 12} {start}Q{source.x + 12} {target.y - 5} {target.left} {target.y - 5}"
    if target.x == LEFT:
        leaving = source.y + (0 if source.x == MIDDLE else BOX_HEIGHT / 2)  # past the middle column
        return f"M{source.left} {leaving}Q{target.x - 6} {leaving + 24} {target.x - 6} {target.bottom}"
    # There and back between two columns, each way in a lane of its own.
    start, end, lane = (source.right, target.left, -5) if source.x < target.x else (source.left, target.right, 5)
    half_way, first, last = (start + end) / 2, source.y + lane, target.y + lane
    return f"M{start} {first}C{half_way} {first} {half_way} {last} {end} {last}"


def _down_a_column(source: Box, target: Box) -> str:
    gap = target.top - source.bottom
    if gap < ROW_HEIGHT:
        return f"M{source.x} {source.bottom}V{target.top}"
    # Around the places that it skips; and the more it skips, the wider.
    bend, first, last = source.left - 20 - gap / 8, source.y + 5, min(target.y, target.top + BOX_HEIGHT / 2) - 5
    return f"M{source.left} {first}C{bend} {first} {bend} {last} {target.left} {last}"
