"""What a user can set in a report."""

from __future__ import annotations

import re
from dataclasses import dataclass

from uav_detector.core.errors import UserError
from uav_detector.core.settings import Settings, setting
from uav_detector.geolocation.searched import PERSON_SIZE, assumed_pixels

_ORIGIN = re.compile(r"https?://[A-Za-z0-9.-]+(:\d{1,5})?(?=/)", re.ASCII)


@dataclass(frozen=True)
class SearchSettings(Settings):
    """What ground counts as searched."""

    person_size: float = setting(
        PERSON_SIZE, "Metres across the person sought; 0.5 for a child.", 0.05, 50
    )
    person_pixels: float = setting(
        0.0, "The size from which the model finds a person; 0 for the measured one.", 0, 1000
    )

    def pixels(self, measured: int | None) -> float:
        """Return the size in the network's pixels that a person needs."""
        return self.person_pixels or measured or assumed_pixels()


@dataclass(frozen=True)
class MapSettings(Settings):
    """An online map under the report's own."""

    map_tiles: str = setting(
        "", "A tile server's address with {z}, {x} and {y}. Showing it tells the server the place."
    )
    map_credit: str = setting("", "The credit that its terms ask for.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.map_tiles and not (
            self.origin and all(f"{{{n}}}" in self.map_tiles for n in "zxy")
        ):
            raise UserError(
                f"map_tiles is {self.map_tiles!r}; give one like https://HOST/{{z}}/{{x}}/{{y}}.png"
            )

    @property
    def origin(self) -> str:
        """The one server that the page may reach, if any."""
        found = _ORIGIN.match(self.map_tiles)
        return found[0] if found else ""
