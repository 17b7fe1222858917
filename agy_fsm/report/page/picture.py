"""The geometry of the state machine's picture. The places stand still, and only a run's own moves are drawn."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ...machine.places import MEANINGS, STAGES_OF, Place, Stage, State
from ...receipt.trail import Stay

BOX_WIDTH, BOX_HEIGHT, ROW_HEIGHT = 96, 24, 39
COLUMNS = LEFT, MIDDLE, RIGHT = 60, 190, 320  # their centres
_MARGIN, _LEGEND_HEIGHT = 9, 10  # of a frame

Row = tuple[Place | None, Place | None, Place | None]
# The usual way runs down the middle. A detour is to its right, and the way back to its left.
_ROWS: tuple[Row, ...] = (
    (None, State.PREFLIGHT, None),
    (None, State.PROBE, None),
    (None, State.LAUNCHING, None),
    (State.RETRYING, State.STREAMING, State.IDLE_WARNED),
    (None, State.FINALIZING, None),
    (None, State.DONE, None),
)
_ROWS_OF_STAGES: dict[Place | None, tuple[Row, ...]] = {
    State.PROBE: (
        (None, Stage.TRUST, None),
        (None, Stage.HOST, Stage.COPY),
        (None, Stage.SNAPSHOT, Stage.VIEW),
        (None, Stage.BASELINE, Stage.REDIRECT),
        (None, Stage.ATTRIBUTE, Stage.ABORT_BASELINE),
        (Stage.RETRUST, Stage.BRIEF, None),
    ),
    State.FINALIZING: (
        (None, Stage.LINGER, Stage.TERMINATE),
        (None, Stage.INSPECT, Stage.KILL),
        (None, Stage.VERIFY, Stage.ABORT_VERIFY),
        (None, Stage.REINSPECT, Stage.SET_ASIDE),
        (None, None, Stage.CONTROL),
        (None, None, Stage.ABORT_CONTROL),
        (None, Stage.PUBLISH, Stage.SALVAGE),
    ),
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
    frames: dict[str, Box]  # around the stages of a state
    without_stages: list[str]  # the states whose stages the receipt's format did not record
    width: float
    height: float


def draw(stays: Sequence[Stay]) -> Picture:
    visits = Counter(stay.place for stay in stays)
    without_stages: list[str] = [state for state in STAGES_OF if state in visits]
    boxes, frames = _lay_out(without_stages)
    by_name = {str(place): box for place, box in boxes.items()}
    moves = dict.fromkeys((source.place, target.place) for source, target in pairwise(stays))
    return Picture(
        [Node(place, MEANINGS[place], box, visits[place]) for place, box in boxes.items()],
        [Arrow(*move, _curve(*map(by_name.__getitem__, move))) for move in moves if by_name.keys() >= set(move)],
        frames,
        without_stages,
        LEFT + RIGHT,
        boxes[State.DONE].bottom + 4,
    )


def _lay_out(without_stages: Sequence[str]) -> tuple[dict[Place, Box], dict[str, Box]]:
    boxes: dict[Place, Box] = {}
    frames: dict[str, Box] = {}
    y = 16
    for row in _ROWS:
        state = row[1]
        stages = () if state in without_stages else _ROWS_OF_STAGES.get(state, ())
        top = y - BOX_HEIGHT / 2
        y += _MARGIN if stages else 0
        for places in stages or (row,):
            boxes |= {place: Box(x, y) for x, place in zip(COLUMNS, places, strict=True) if place}
            y += ROW_HEIGHT
        if stages:
            y += _MARGIN + _LEGEND_HEIGHT
            height = y - ROW_HEIGHT + BOX_HEIGHT / 2 - top
            frames[str(state)] = Box(MIDDLE, top + height / 2, RIGHT - LEFT + BOX_WIDTH + 2 * _MARGIN, height)
    return boxes, frames


def _curve(source: Box, target: Box) -> str:
    if source.x == target.x == LEFT:  # up from `retrying`
        return f"M{source.x - 12} {source.top}V{target.bottom}"
    if source.x == target.x:
        return _down_a_column(source, target)
    if source.x == LEFT:  # to another launch, or down to the inspection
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
