"""Which of a bag's topics are the camera and the position inputs. `offered` maps topic to type."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from itertools import takewhile

from uav_detector.core.errors import UserError
from uav_detector.messages import px4, topics
from uav_detector.messages.images import COMPRESSED_IMAGE, IMAGE
from uav_detector.messages.navigation import INPUTS, POSES

_log = logging.getLogger(__name__)


def camera_topic(
    offered: Mapping[str, str],
    wanted: str | None,
    bag: object,
    option: str,
    videos: tuple[str, ...] = (),
) -> str:
    """Return the camera topic asked for, or the only one that is not our own drawing.

    A topic of one of the types `videos` is taken where it is asked for, or there is no other.
    """
    cameras = sorted(t for t, kind in offered.items() if kind in (IMAGE, COMPRESSED_IMAGE, *videos))
    if wanted:
        matches = [topic for topic in cameras if topic.lstrip("/") == wanted.lstrip("/")]
    else:
        drawn = tuple(f"/{name}" for name in topics.DRAWN)
        cameras = [topic for topic in cameras if not topic.endswith(drawn)]
        matches = [topic for topic in cameras if offered[topic] not in videos] or cameras
        if len(matches) == 1 < len(cameras):
            _log.warning("Reading %s; %s chooses among %s", *matches, option, ", ".join(cameras))
    if len(matches) == 1:
        return matches[0]
    if cameras:
        problem = f"no camera topic {wanted}" if wanted else "several camera topics"
        raise UserError(f"{bag} has {problem}; give {option}, one of {', '.join(cameras)}")
    raise UserError(
        f"{bag} has no camera topic, only {', '.join(offered) or 'nothing'}; "
        "record an Image or CompressedImage topic"
    )


def candidates(offered: Mapping[str, str], name: str) -> list[str]:
    """Return the topics that could be a position input, but for our own fixes and PX4's inputs."""
    kinds = POSES if name == "pose" else (INPUTS[name],)
    return sorted(
        topic
        for topic, kind in offered.items()
        if px4.STANDARD.get(kind, kind) in kinds
        and not (topic.endswith(f"/{topics.ALERT_FIX}") or "/fmu/in/" in topic)
    )


def position_topics(
    offered: Mapping[str, str], camera: str, given: Mapping[str, str | None]
) -> dict[str, str]:
    """Return each position input's topic: as given, or the one nearest to the camera's.

    A pose from outside the camera's namespace is not taken: it says nothing of the mount.
    """
    chosen = {}
    for name, msgtype in INPUTS.items():
        kinds, found = POSES if name == "pose" else (msgtype,), candidates(offered, name)
        if wanted := given.get(name):
            if (topic := "/" + wanted.lstrip("/")) not in found:
                raise UserError(
                    f"the bag has no {' or '.join(kinds)} on {topic}; "
                    f"give one of {', '.join(found) or 'another bag'}"
                )
            found = [topic]
        else:
            depths = [_shared(topic, camera) for topic in found]
            nearest = max([*depths, int(name in ("pose", "gimbal"))])
            found = [topic for topic, depth in zip(found, depths) if depth == nearest]
            found = [topic for topic in found if offered[topic] == msgtype] or found
        if len(found) == 1:
            chosen[name] = found[0]
        elif found:
            _log.warning("Using no %s; give its topic, one of %s", name, ", ".join(found))
    return chosen


def _shared(a: str, b: str) -> int:
    pairs = zip(a.strip("/").split("/"), b.strip("/").split("/"))
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
