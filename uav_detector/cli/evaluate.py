"""`uav-detector evaluate`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from uav_detector.cli.options import EXISTING, FILE, json_option, progress, report
from uav_detector.cli.stages import open_pipeline, with_stages, with_topics
from uav_detector.core.errors import UserError
from uav_detector.core.shipped import gallery_path, model_path
from uav_detector.detection.settings import DetectorSettings
from uav_detector.recognition.settings import ClassifierSettings
from uav_detector.settings import PipelineSettings

if TYPE_CHECKING:
    from uav_detector.evaluation.assessment import Assessment, Run
    from uav_detector.evaluation.steps import Step
    from uav_detector.io.bags.reader import Bag
    from uav_detector.io.bags.truth import Truths
    from uav_detector.messages.detection_array import Labelled


@click.command()
@click.argument("source", type=EXISTING)
@click.option("-o", "--output", type=FILE, help="Write a report to this HTML file.")
@click.option("--recorded", is_flag=True, help="Score a bag's own detections, not a fresh run.")
@click.option("--truth", type=EXISTING, help="Corrected labels of some of the footage's frames.")
@click.option("--versus-model", help="Run again with this model, and compare.")
@click.option("--versus-gallery", help="Run again with this gallery, and compare.")
@with_topics
@json_option
@with_stages(min_score=0.01)  # average precision wants the whole curve
def evaluate(
    source: Path,
    output: Path | None,
    recorded: bool,
    truth: Path | None,
    versus_model: str | None,
    versus_gallery: str | None,
    topic: str | None,
    inputs: dict[str, Any],
    as_json: bool,
    stages: PipelineSettings,
) -> None:
    """Score the pipeline on a labelled data set or a bag. Without truth, sum the flight up."""
    from uav_detector.core.storage import guard_output
    from uav_detector.io.bags.truth import by_stamp
    from uav_detector.io.playing import check_whole
    from uav_detector.io.sources import is_dataset, read_dataset
    from uav_detector.recognition.loading import load_classifier, model_for

    if output and output.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{output} is no name for a report; end it in .html")
    if output:
        guard_output(output, "report", overwrite=True)
    if truth and is_dataset(source):
        raise UserError(f"{source} has labels of its own; give --truth with a bag or a video")
    labels = by_stamp(read_dataset(truth, "all"), source, truth) if truth else None
    running = stages.model if recorded else model_for(stages.classifier, stages.model)
    job = _Job(source, topic, inputs, replace(stages, model=running), labels)
    jobs = [job.recorded if recorded else job.fresh]
    if versus_model or versus_gallery:
        model = replace(stages.model, model=versus_model or stages.model.model)
        gallery = ClassifierSettings(versus_gallery or stages.classifier.gallery)
        model = model_for(gallery, model)
        load_classifier(gallery, model)  # a wrong path is refused before the first run
        jobs.append(replace(job, stages=replace(stages, model=model, classifier=gallery)).fresh)
    runs = [run() for run in jobs]
    if output:
        from uav_detector.evaluation.report import write_report

        write_report(output, source.resolve().name, runs)
    versus = {"versus": runs[1].figures} if runs[1:] else {}
    report({**runs[0].figures, **versus}, as_json)
    flight = runs[0].figures.get("flight", {})
    check_whole(flight.get("unreadable", 0), flight.get("losses", ()), "the rest is scored")


@dataclass(frozen=True)
class _Job:
    source: Path
    topic: str | None
    inputs: dict[str, Any]
    stages: PipelineSettings
    labels: dict[int, Labelled] | None  # by stamp, in place of a bag's own truth

    @property
    def _min_score(self) -> float:
        """What would be reported in flight: the gallery is calibrated on that."""
        return max(self.stages.detector.min_score, DetectorSettings().min_score)

    def _assess(self, steps: Iterable[Step], labels: list[str], length: int | None) -> Assessment:
        from uav_detector.evaluation.assessment import Assessment

        scores = Assessment(labels, self.stages.alerts, self._min_score)
        for step in progress(steps, "Scoring", length):
            scores.add(step)
        if not scores.milliseconds:
            raise UserError(f"{self.source} has no readable frame; check the file or --topic")
        return scores

    def _truths(self, bag: Bag | None) -> Truths | None:
        from uav_detector.io.bags.truth import Truths

        return Truths(self.source.name, self.labels.items()) if self.labels else Truths.of(bag)

    def _matched(self, truths: Truths | None) -> dict[str, Any]:
        if not (self.labels and truths):
            return {}
        if not truths.taken:
            raise UserError(f"no frame of {self.source} has a labelled stamp; check --topic")
        return {"truth": {"labelled": len(self.labels), "matched": truths.taken}}

    def fresh(self) -> Run:
        from uav_detector.evaluation.assessment import Run
        from uav_detector.io.sources import is_dataset
        from uav_detector.recognition.loading import chosen_gallery

        model = self.stages.model
        files = (model_path(model.model), chosen_gallery(self.stages.classifier, model))
        return Run(
            ", ".join(file.name for file in files),
            *(self._stills() if is_dataset(self.source) else self._footage()),
            "Each frame's time in the pipeline on this machine",
        )

    def _stills(self) -> tuple[Assessment, dict[str, Any]]:
        from uav_detector.evaluation.steps import still_steps
        from uav_detector.io.sources import read_dataset

        dataset = read_dataset(self.source, "val")
        if not any(len(frame.boxes) for frame in dataset):
            raise UserError(f"{self.source} has no labelled object to score; check its labels")
        with open_pipeline(self.stages) as pipeline:
            labels = pipeline.analyser.classifier.labels
            scores = self._assess(still_steps(pipeline, dataset), labels, len(dataset))
        return scores, scores.figures()

    def _footage(self) -> tuple[Assessment, dict[str, Any]]:
        from uav_detector.evaluation.steps import fresh_steps
        from uav_detector.io.playing import Player
        from uav_detector.io.sources import open_source

        footage = open_source(self.source, self.topic, **self.inputs)
        if not footage.rate:
            raise UserError(f"{self.source} has no labels; give a data set, a bag or a video")
        with open_pipeline(self.stages) as pipeline:
            player, truths = Player(pipeline.take_inputs), self._truths(footage.bag)
            steps = fresh_steps(pipeline, player(footage.frames), truths, self._min_score)
            scores = self._assess(steps, pipeline.analyser.classifier.labels, footage.length)
        figures = {**self._matched(truths), **scores.figures()}
        losses = footage.bag.losses if footage.bag else []
        figures["flight"].update(unreadable=player.skipped, losses=losses)
        return scores, figures

    def recorded(self) -> Run:
        from uav_detector.evaluation.assessment import Run
        from uav_detector.evaluation.steps import recorded_drops, recorded_steps
        from uav_detector.io.bags.frames import recorded_configuration
        from uav_detector.io.bags.reader import Bag
        from uav_detector.recognition.gallery import Gallery

        bag = Bag(self.source)
        flown, truths = recorded_configuration(bag), self._truths(bag)
        labels = flown.get("labels")
        if self.stages.classifier.gallery or not labels:
            gallery = Gallery.load(gallery_path(self.stages.classifier.gallery))
            labels = sorted(set(gallery.examples.labels.tolist()))
        scores = self._assess(recorded_steps(bag, truths), labels, None)
        figures = {**self._matched(truths), **scores.figures()}
        figures["flight"].update(
            latency_ms=scores.latency(),
            dropped=recorded_drops(bag),
            sha256=flown["sha256"],
            losses=bag.losses,
        )
        timing = "From each frame's stamp until its detections were recorded"
        return Run("As recorded", scores, figures, timing)
