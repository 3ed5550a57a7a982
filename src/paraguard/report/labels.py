"""Placing the labels of a scatter plot so that they cover neither each other nor a point."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

FONT_SIZE = 12
LINE = 15
MARKER = 6  # half the side of the room that a point needs
BESIDE = 9  # a label further from its point gets a line to it
FURTHEST = 240
_DIRECTIONS = [math.radians(degrees) for degrees in (-40, 40, -140, 140, 0, 180, -90, 90)]

Place = tuple[float, float]


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def overlap(self, other: "Box") -> float:
        across = min(self.right, other.right) - max(self.left, other.left)
        down = min(self.bottom, other.bottom) - max(self.top, other.top)
        return max(across, 0) * max(down, 0)


class Label(NamedTuple):
    box: Box
    anchor: Place  # at half its height, on the side that faces its point
    align: str  # as SVG's text-anchor
    leader: Place | None  # where a line from its point ends


def place_labels(
    points: Sequence[Place], texts: Sequence[str], line: Sequence[Place], frame: Box
) -> list[Label]:
    """Each label takes the nearest place that is free of points, labels and the line, or else the freest."""
    taken = [_around(point, MARKER) for point in points] + list(_along(line))

    def clash(label: Label, own: Place) -> float:
        covered = label.box.overlap(label.box) - label.box.overlap(frame) + sum(map(label.box.overlap, taken))
        nearest = min(math.dist(label.anchor, point) for point in points)
        misleads = not label.leader and nearest < math.dist(label.anchor, own) - 0.5
        return round(covered + misleads * LINE**2, 3)

    labels = []
    for point, text in zip(points, texts, strict=True):
        options = list(_options(point, FONT_SIZE * sum(map(_ems, text))))
        free = next((label for label in options if not clash(label, point)), None)
        labels.append(free or min(options, key=lambda label: clash(label, point)))
        taken.append(labels[-1].box)
    return labels


def _ems(char: str) -> float:
    """In a wide font, since the reader's is unknown."""
    if not char.isascii() or char in "mwMW%@#=+<>~^&":
        return 1
    return 0.42 if char in "fijlrt .,:;()'" else 0.8 if char.isupper() else 0.64


def _around(point: Place, reach: float) -> Box:
    x, y = point
    return Box(x - reach, y - reach, x + reach, y + reach)


def _along(line: Sequence[Place]) -> Iterator[Box]:
    for (x, y), (to_x, to_y) in pairwise(line):
        steps = int(math.dist((x, y), (to_x, to_y)) / MARKER)
        for step in range(steps):
            yield _around((x + (to_x - x) * step / steps, y + (to_y - y) * step / steps), 1)


def _options(point: Place, width: float) -> Iterator[Label]:
    for distance in range(BESIDE, FURTHEST, LINE):
        for angle in _DIRECTIONS:
            across, down = round(math.cos(angle), 2), round(math.sin(angle), 2)
            x, y = point[0] + distance * across, point[1] + distance * down
            middle = y + math.copysign(LINE / 2, down) * bool(down)
            align, share = ("start", 0.0) if across > 0 else ("end", 1.0) if across < 0 else ("middle", 0.5)
            box = Box(x - share * width, middle - LINE / 2, x + (1 - share) * width, middle + LINE / 2)
            leader = (x - 2 * across, middle if across else y) if distance > BESIDE else None
            yield Label(box, (x, middle), align, leader)
