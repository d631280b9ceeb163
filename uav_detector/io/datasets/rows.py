"""Lines of numbers, as labelling tools write them and as spreadsheets save them again."""

from __future__ import annotations

import re
from collections.abc import Iterator


def rows(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """Yield the number, the text and the cells of each line that is not empty."""
    for number, line in enumerate(text.splitlines(), 1):
        bare = line.replace('"', "").strip(" \t\xa0").rstrip(",; \t\xa0\x1a")
        if not bare or re.fullmatch("sep=.?", bare):  # Excel's note of its separator
            continue
        # Commas part the cells only where nothing else does; otherwise they are decimal ones.
        by_commas = ";" not in bare and not re.search(r"[^,\s]\s+[^,\s]", bare)
        cells = bare.split("," if by_commas else ";" if ";" in bare else None)
        yield number, line, [cell.strip() for cell in cells]
