"""The shapes and colours of simulated vehicles and people, and who may see which."""

from __future__ import annotations

from typing import NamedTuple, Tuple

from uav_detector.core.labels import subclass_of

Colour = Tuple[int, int, int]  # BGR

GLASS, TYRE, STEEL, HAIR = (58, 46, 38), (28, 28, 28), (196, 194, 190), (35, 42, 55)
CANVAS = (150, 128, 104)
PAINTS: dict[str, Colour] = {
    "white": (236, 236, 234),
    "silver": (168, 166, 162),
    "black": (42, 40, 40),
    "red": (38, 36, 196),
    "orange": (24, 126, 244),
    "yellow": (40, 208, 236),
    "green": (60, 140, 44),
    "cyan": (204, 190, 60),
    "blue": (186, 84, 32),
    "brown": (44, 74, 116),
    "pink": (190, 130, 244),
    "purple": (160, 44, 124),
    "sky": (238, 196, 146),
    "mint": (176, 226, 150),
    "cream": (156, 222, 238),
    "navy": (96, 44, 24),
    "olive": (40, 104, 100),
}


class Part(NamedTuple):
    """A block whose top may be drawn in. Metres; x is forward. A colour of None is the paint."""

    back: float
    front: float
    width: float
    bottom: float
    top: float
    taper_xy: tuple[float, float] = (0.05, 0.05)
    sides: Colour | None = None
    roof: Colour | None = None


def _chassis(length: float, width: float, top: float) -> list[Part]:
    end = length / 2
    return [
        Part(0.4 - end, end - 0.4, width, 0, 0.3, sides=TYRE, roof=TYRE),
        Part(-end, end, width, 0.3, top, (0.12, 0.08)),
    ]


def _cab(back: float, front: float, width: float, bottom: float, top: float) -> Part:
    return Part(back, front, width, bottom, top, (0.45, 0.17), sides=GLASS)


BODIES: dict[str, list[Part]] = {
    "car": [*_chassis(4.4, 1.8, 0.9), _cab(-1.6, 1.1, 1.62, 0.9, 1.45)],
    "van": [
        *_chassis(5.3, 2.0, 1.2),
        Part(-2.55, 1.0, 1.86, 1.2, 2.15),
        Part(0.6, 2.0, 1.84, 1.2, 2.1, (0.4, 0.05), sides=GLASS),
    ],
    "pickup": [
        *_chassis(5.4, 1.95, 1.0),
        Part(-2.45, -0.6, 1.55, 1.0, 1.02, roof=(52, 52, 54)),
        _cab(-0.55, 1.5, 1.78, 1.0, 1.75),
    ],
    "truck": [
        *_chassis(7.6, 2.3, 1.2),
        Part(-3.8, 1.6, 2.45, 1.2, 3.3),
        _cab(1.9, 3.7, 2.15, 1.2, 2.4),
    ],
    "bus": [
        *_chassis(10.5, 2.5, 1.5),
        Part(-5.15, 5.15, 2.36, 1.5, 2.9, (0.15, 0.08), sides=GLASS),
        Part(-2.5, 0.2, 1.4, 2.9, 3.15, sides=STEEL, roof=STEEL),
    ],
    "jeep": [*_chassis(4.5, 1.9, 1.1), _cab(-2.2, 1.0, 1.72, 1.1, 1.85)],
    "tipper": [
        *_chassis(6.6, 2.3, 1.1),
        Part(-3.3, 1.1, 2.4, 1.1, 2.2, roof=(96, 104, 112)),
        _cab(1.4, 3.2, 2.15, 1.1, 2.4),
    ],
    "camper": [
        *_chassis(6.4, 2.1, 1.1),
        Part(-3.2, 1.2, 2.2, 1.1, 2.7, (0.15, 0.15), sides=(190, 214, 222), roof=(190, 214, 222)),
        _cab(1.2, 2.8, 1.9, 1.1, 1.9),
    ],
    "artic": [
        *_chassis(11.0, 2.3, 1.1),
        Part(-5.5, 2.9, 2.45, 1.1, 3.4, sides=CANVAS, roof=CANVAS),
        _cab(3.4, 5.4, 2.2, 1.1, 2.7),
    ],
    "crane": [
        *_chassis(8.0, 2.3, 1.1),
        Part(-3.9, 1.7, 2.2, 1.1, 1.5, sides=TYRE, roof=(74, 72, 70)),
        Part(-3.6, 1.6, 0.7, 1.5, 2.5),
        _cab(2.0, 3.9, 2.15, 1.1, 2.3),
    ],
    "flatbed": [
        *_chassis(7.0, 2.3, 1.1),
        Part(-3.35, 1.3, 2.1, 1.1, 1.15, roof=(84, 124, 158)),
        _cab(1.6, 3.4, 2.15, 1.1, 2.3),
    ],
    "tanker": [
        *_chassis(8.6, 2.3, 1.1),
        Part(-4.2, 2.1, 2.3, 1.1, 2.3, sides=STEEL, roof=STEEL),
        Part(-4.15, 2.05, 2.2, 2.3, 3.0, (0.3, 0.75), sides=STEEL),
        _cab(2.4, 4.2, 2.15, 1.1, 2.4),
    ],
    "coat": [
        Part(-0.16, 0.16, 0.38, 0, 0.8, sides=(70, 52, 44)),
        Part(-0.2, 0.2, 0.62, 0.8, 1.5),
        Part(-0.11, 0.11, 0.2, 1.5, 1.76, (0.03, 0.03), sides=(120, 150, 196), roof=HAIR),
    ],
}


# Only flights that ask for them have these, so they serve as a class that no shipped model knows.
AIRFRAMES: dict[str, list[Part]] = {
    "plane": [
        Part(-4.0, 3.4, 1.1, 0.6, 1.7, (0.6, 0.2)),
        Part(-4.0, -3.0, 3.4, 1.3, 1.4),
        Part(1.7, 2.7, 0.9, 1.6, 2.0, (0.3, 0.1), sides=GLASS, roof=GLASS),
        Part(0.2, 1.7, 10.5, 1.7, 1.9),
        Part(-4.0, -2.9, 0.16, 1.7, 2.9, (0.3, 0.02)),
    ],
    "glider": [
        Part(-3.9, 2.6, 0.7, 0.2, 0.9, (0.7, 0.15)),
        Part(0.0, 0.9, 13.0, 0.8, 0.95),
        Part(1.0, 2.0, 0.55, 0.9, 1.2, (0.3, 0.1), sides=GLASS, roof=GLASS),
        Part(-3.9, -3.3, 2.6, 1.6, 1.7),
    ],
}
AIRCRAFT = tuple(f"aircraft/{p}-{body}" for p in ("white", "yellow", "red") for body in AIRFRAMES)


def label_for(paint: str, body: str) -> str:
    """Return a label such as `vehicle/white-van`."""
    return f"{'person' if body == 'coat' else 'vehicle'}/{paint}-{body}"


def look_of(label: str) -> tuple[Colour, list[Part]]:
    """Return the paint and the parts that a label names."""
    paint, body = subclass_of(label).split("-")
    return PAINTS[paint], BODIES.get(body) or AIRFRAMES[body]


# What a flight's operator enrols. Training never sees the last three.
FLEET = (
    "vehicle/red-car",
    "vehicle/blue-car",
    "vehicle/white-van",
    "vehicle/silver-pickup",
    "person/orange-coat",
    "vehicle/yellow-bus",
    "vehicle/cyan-flatbed",
    "person/cyan-coat",
)
# What neither training nor the demo's gallery sees.
UNKNOWNS = (
    "vehicle/orange-tanker",
    "vehicle/pink-van",
    "vehicle/green-truck",
    "person/purple-coat",
)
UNTRAINED = (*FLEET[-3:], *UNKNOWNS)
TRAINED = tuple(
    label_for(paint, body)
    for paint in PAINTS
    for body in BODIES
    if paint not in ("pink", "purple")
    and body not in ("flatbed", "tanker")
    and label_for(paint, body) not in UNTRAINED
)
