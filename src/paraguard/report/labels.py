"""Placing the labels of a scatter plot so that they cover neither each other nor a point."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

FONT_SIZE = 12
LINE = 15
MARKER = 6  # half the side of the room that a point needs
BESIDE = 8  # a label further from its point gets a line to it
_DIRECTIONS = [math.radians(degrees) for degrees in (-40, 40, -140, 140, -15, 15, -165, 165, -90, 90)]


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def overlap(self, other: "Box") -> float:
        across = min(self.right, other.right) - max(self.left, other.left)
        down = min(self.bottom, other.bottom) - max(self.top, other.top)
        return max(across, 0) * max(down, 0)

    def nearest(self, x: float, y: float) -> tuple[float, float]:
        return min(max(x, self.left), self.right), min(max(y, self.top), self.bottom)


def place_labels(points: Sequence[tuple[float, float, str]], frame: Box) -> list[Box]:
    """Each label takes the nearest free place; where none is free, the one that covers least."""
    taken = [Box(x - MARKER, y - MARKER, x + MARKER, y + MARKER) for x, y, _ in points]

    def clash(box: Box) -> float:
        outside = box.overlap(box) - box.overlap(frame)
        return round(outside + sum(map(box.overlap, taken)), 3)

    for x, y, label in points:
        places = list(_places(x, y, text_width(label)))
        taken.append(next((box for box in places if not clash(box)), None) or min(places, key=clash))
    return taken[len(points) :]


def text_width(text: str) -> float:
    """In a wide font, since the reader's is unknown."""
    return FONT_SIZE * sum(map(_ems, text))


def _ems(char: str) -> float:
    if not char.isascii() or char in "mwMW%@#=+<>~^&":
        return 1
    return 0.42 if char in "fijlrt .,:;()'" else 0.8 if char.isupper() else 0.64


def _places(x: float, y: float, width: float) -> Iterator[Box]:
    for distance in range(BESIDE + 1, 240, LINE):
        for angle in _DIRECTIONS:
            across, down = math.cos(angle), math.sin(angle)
            left = x + distance * across - width * (0.5 if abs(across) < 0.1 else across < 0)
            top = y + distance * down - LINE * (down < 0)
            yield Box(left, top, left + width, top + LINE)
