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
CONFUSION = 40  # how much further a label goes, rather than sit by another's point or have its line cross one
_DIRECTIONS = [math.radians(degrees) for degrees in (-40, 40, -140, 140, 0, 180, -65, 65, -115, 115)]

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
    distance: int


def place_labels(
    points: Sequence[Place], texts: Sequence[str], line: Sequence[Place], frame: Box
) -> list[Label]:
    """Each label in turn takes the place that costs least: near its own point, and clear of all else.

    The texts belong to the first points. Any further points have no label.
    """
    taken = [_around(point, MARKER) for point in points] + list(_along(line))
    labels: list[Label] = []

    def cost(label: Label, own: Place) -> float:
        box = label.box
        covered = box.overlap(box) - box.overlap(frame) + sum(map(box.overlap, taken))
        others = [point for point in points if math.dist(point, own) > 1]
        rivals = sum(box.overlap(_around(point, 2 * MARKER)) > 0 for point in others)
        obstacles = [*(other.box for other in labels), *(_around(point, MARKER) for point in others)]
        crossed = sum(any(map(dot.overlap, obstacles)) for dot in _along([own, label.leader or own]))
        return 10 * covered + CONFUSION * (rivals + crossed) + label.distance

    for point, text in zip(points, texts, strict=False):
        options = _options(point, FONT_SIZE * sum(map(_ems, text)))
        best = next(options)
        least = cost(best, point)
        for option in options:
            if option.distance >= least:
                break
            if (own := cost(option, point)) < least:
                best, least = option, own
        labels.append(best)
        taken += [best.box, *_along([point, best.leader or point])]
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
            align, left = ("start", x) if across > 0 else ("end", x - width)
            box = Box(left, middle - LINE / 2, left + width, middle + LINE / 2)
            leader = (x - 2 * across, middle) if distance > BESIDE else None
            yield Label(box, (x, middle), align, leader, distance)
