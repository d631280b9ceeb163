"""Where `build` and `add` get their examples."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field, fields, replace
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from uav_detector.cli.options import EXISTING, progress, settings_options, topic_option
from uav_detector.core.errors import UserError
from uav_detector.detection.settings import DetectorSettings
from uav_detector.engines.settings import ModelSettings

if TYPE_CHECKING:
    from uav_detector.cli.options import Command
    from uav_detector.core.labelled import LabelledFrame
    from uav_detector.recognition.enrolment import Enroller
    from uav_detector.recognition.examples import Examples


@dataclass(frozen=True)
class ExampleSource:
    """The arguments that say what to enrol."""

    source: Path
    topic: str | None = None
    label: str | None = None
    frame: int | None = None
    box: str | None = None
    track: tuple[int, ...] = ()
    rerun: bool = False
    exclude: tuple[str, ...] = ()
    patches: bool = True
    detector: DetectorSettings = field(default_factory=DetectorSettings)

    def enrol(self, model: ModelSettings) -> Examples:
        """Read the source and embed its objects."""
        import numpy as np

        from uav_detector.core.labelled import resolve_labels
        from uav_detector.engines.choice import open_engine
        from uav_detector.io.examples.tracks import most_varied
        from uav_detector.recognition.enrolment import Enroller
        from uav_detector.recognition.loading import using_embedder

        with closing(open_engine(model)) as engine, using_embedder(model, engine) as embedder:
            enroller = Enroller(engine, embedder, self.detector)
            read = self._open(enroller)
            census = enroller.census(read())
            excluded = resolve_labels(self.exclude, {label for label, _ in census})
            wanted = {key: count for key, count in census.items() if key[0] not in excluded}
            examples = enroller.enrol(progress(read(), "Enrolling"), wanted)
        if self.track:
            examples = most_varied(examples)
        if self.track or self.box:
            examples = replace(examples, individual=np.ones(len(examples), bool))
        if self.patches:
            return examples
        return replace(examples, jpegs=np.full(len(examples), b"", object))

    def _open(self, enroller: Enroller) -> Callable[[], Iterable[LabelledFrame]]:
        from uav_detector.core.boxes import parse_box
        from uav_detector.io import sources
        from uav_detector.io.examples import pictures as example_pictures
        from uav_detector.io.examples.tracks import TrackViews
        from uav_detector.io.media.pictures import SUFFIXES

        path = self.source
        if self.track:
            if not self.label or self.box is not None or self.frame is not None:
                raise UserError("with --track, give --label, and neither --box nor --frame")
            views = TrackViews(path, self.topic, list(map(str, self.track)), enroller, self.rerun)
            return partial(views.frames, self.label)
        if self.box is not None and self.label:
            box = parse_box(self.box)
            return [
                example_pictures.boxed_frame(path, self.topic, self.frame or 0, box, self.label)
            ].copy
        labelled = sources.is_bag(path) or sources.is_dataset(path)
        pictures = not labelled and (
            path.is_dir() or (self.label and path.suffix.lower() in SUFFIXES)
        )
        if self.box is None and self.frame is None:
            if pictures:
                listed = example_pictures.list_close_ups(path, self.label)
                return example_pictures.close_up_frames(progress(listed, "Reading"), enroller).copy
            if labelled and not self.label:
                return sources.open_labelled(path, self.topic, "train")
        raise UserError(
            f"to enrol one object from {path}, give --label and --box, with --frame for footage"
        )


def with_examples(command: Command) -> Command:
    """Add the arguments of `ExampleSource`; the command receives them as `source`."""

    @click.argument("source", type=EXISTING)
    @click.option("--label", help="CLASS/SUBCLASS of a boxed object, or of a folder's pictures.")
    @click.option("--frame", type=click.IntRange(0), help="The frame of a bag or video, from 0.")
    @click.option("--box", metavar="X,Y,W,H", help="The object in that frame, in its pixels.")
    @click.option("--track", type=click.IntRange(1), multiple=True, help="An object to follow.")
    @click.option("--rerun", is_flag=True, help="Number tracks as detect does, not as recorded.")
    @click.option("--exclude", multiple=True, metavar="SUBCLASS", help="Leave this one unknown.")
    @click.option("--patches/--no-patches", default=True, help="Keep pictures, for another model.")
    @topic_option
    @settings_options("detector", DetectorSettings)
    @wraps(command)
    def collect(**arguments: Any) -> Any:
        source = ExampleSource(*(arguments.pop(one.name) for one in fields(ExampleSource)))
        return command(source=source, **arguments)

    return collect
