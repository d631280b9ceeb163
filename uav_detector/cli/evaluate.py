"""`uav-detector evaluate`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from uav_detector.cli.options import EXISTING, FILE, json_option, progress, report
from uav_detector.cli.stages import Stages, with_stages, with_topics
from uav_detector.errors import UserError
from uav_detector.perception.settings import DetectorSettings

if TYPE_CHECKING:
    from uav_detector.evaluation.assessment import Assessment
    from uav_detector.evaluation.steps import Step


@click.command()
@click.argument("source", type=EXISTING)
@click.option("-o", "--output", type=FILE, help="Write a report to this HTML file.")
@click.option("--recorded", is_flag=True, help="Score a bag's own detections, not a fresh run.")
@with_topics
@json_option
@with_stages(min_score=0.01)  # average precision wants the whole curve
def evaluate(
    source: Path,
    output: Path | None,
    recorded: bool,
    topic: str | None,
    inputs: dict[str, str | None],
    as_json: bool,
    stages: Stages,
) -> None:
    """Score the pipeline on a labelled data set or a bag. Without truth, sum the flight up."""
    from uav_detector.data.sources import is_dataset
    from uav_detector.shipped import gallery_path, model_path

    if output and output.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{output} is no name for a report; end it in .html")
    job = _Job(source, topic, inputs, stages)
    if recorded:
        name, (scores, figures) = "As recorded", job.recorded()
        timing = "From each frame's stamp until its detections were recorded"
    else:
        name = (
            f"{model_path(stages.model.model).name}, {gallery_path(stages.classifier.gallery).name}"
        )
        scores, figures = job.stills() if is_dataset(source) else job.footage()
        timing = "Each frame's time in the pipeline on this machine"
    if output:
        from uav_detector.evaluation.report import Run, write_report

        write_report(output, source.resolve().name, [Run(name, scores, figures, timing)])
    report(figures, as_json)


@dataclass(frozen=True)
class _Job:
    source: Path
    topic: str | None
    inputs: dict[str, str | None]
    stages: Stages

    @property
    def _min_score(self) -> float:
        """What would be reported in flight: the gallery is calibrated on that."""
        return max(self.stages.detector.min_score, DetectorSettings().min_score)

    def _assess(self, steps: Iterable[Step], labels: list[str], length: int | None) -> Assessment:
        from uav_detector.evaluation.assessment import Assessment

        scores = Assessment(labels, self.stages.watch, self._min_score)
        for step in progress(steps, "Scoring", length):
            scores.add(step)
        if not scores.milliseconds:
            raise UserError(f"{self.source} has no readable frame; check the file or --topic")
        return scores

    def stills(self) -> tuple[Assessment, dict[str, Any]]:
        from uav_detector.data.sources import read_dataset
        from uav_detector.evaluation.steps import still_steps

        dataset = read_dataset(self.source, "val")
        if not any(len(frame.boxes) for frame in dataset):
            raise UserError(f"{self.source} has no labelled object to score; check its labels")
        with self.stages.load() as pipeline:
            labels = pipeline.watch.classifier.labels
            scores = self._assess(still_steps(pipeline, dataset), labels, len(dataset))
        return scores, scores.figures()

    def footage(self) -> tuple[Assessment, dict[str, Any]]:
        from uav_detector.data.bag_frames import Truths
        from uav_detector.data.playing import Player
        from uav_detector.data.sources import open_source
        from uav_detector.evaluation.steps import fresh_steps

        footage = open_source(self.source, self.topic, self.inputs)
        if not footage.rate:
            raise UserError(f"{self.source} has no labels; give a data set, a bag or a video")
        with self.stages.load(footage.flown) as pipeline:
            player, truths = Player(pipeline.watch.navigator), Truths.of(footage.bag)
            steps = fresh_steps(pipeline, player(footage.frames), truths, self._min_score)
            scores = self._assess(steps, pipeline.watch.classifier.labels, footage.length)
        figures = scores.figures()
        losses = footage.bag.losses if footage.bag else []
        figures["flight"].update(unreadable=player.skipped, losses=losses)
        return scores, figures

    def recorded(self) -> tuple[Assessment, dict[str, Any]]:
        from uav_detector.data.bag_frames import Truths, recorded_configuration
        from uav_detector.data.bag_reader import Bag
        from uav_detector.evaluation.steps import recorded_drops, recorded_steps
        from uav_detector.perception.gallery import Gallery
        from uav_detector.shipped import gallery_path

        bag = Bag(self.source)
        flown = recorded_configuration(bag)
        labels = flown.get("labels")
        if self.stages.classifier.gallery or not labels:
            gallery = Gallery.load(gallery_path(self.stages.classifier.gallery))
            labels = sorted(set(gallery.examples.labels.tolist()))
        scores = self._assess(recorded_steps(bag, Truths.of(bag)), labels, None)
        figures = scores.figures()
        figures["flight"].update(
            latency_ms=scores.latency(),
            dropped=recorded_drops(bag),
            sha256=flown["sha256"],
            losses=bag.losses,
        )
        return scores, figures
