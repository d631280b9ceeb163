"""The operator's commands: `ack`, `false`, `name` and `undo`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uav_detector.alerting.alert import Alert
from uav_detector.alerting.store import AlertStore
from uav_detector.alerting.views import Views
from uav_detector.core.errors import UserError
from uav_detector.core.labels import checked_label, is_unknown, subclass_of
from uav_detector.recognition.classifier import Classifier
from uav_detector.recognition.examples import NAMED_IN_FLIGHT

_LONGEST = 120  # characters of a command
_USAGE = (
    "send `ack TRACK`, `ack all`, `false TRACK`, `name TRACK NAME`, `name unknown-N NAME`, "
    "`undo [TRACK or NAME]` or `set PARAMETER VALUE`"
)


class Outcome(NamedTuple):
    """What a command did."""

    text: str
    alerts: list[Alert]  # those that changed
    taught: bool  # whether the gallery changed


class OperatorCommands:
    """Examples that are named in a flight carry its `clip`."""

    def __init__(
        self, store: AlertStore, classifier: Classifier, views: Views, flight: str, naming: bool
    ) -> None:
        self._store, self._classifier = store, classifier
        self._views, self._naming = views, naming
        self.clip = f"{NAMED_IN_FLIGHT} {flight}"
        self._undoable: list[list[Alert]] = []

    def __call__(self, command: str) -> Outcome:
        """Carry a command out, or refuse it with a `UserError` and change nothing."""
        outcome = self._carry_out(command)
        self._store.send(outcome.alerts, new=False)
        return outcome

    def _carry_out(self, command: str) -> Outcome:
        verb, *rest = command.split(None, 2) or [""]
        if len(command) > _LONGEST:
            raise UserError(f"that is over {_LONGEST} characters; shorten it")
        if verb == "ack" and rest:
            alerts = self._all(rest[1:]) if rest[0] == "all" else self._find(" ".join(rest))
            changed = [alert for alert in alerts if not alert.acknowledged]
            for alert in changed:
                alert.acknowledged = True
            return Outcome(f"acknowledged {_list(alerts)}", changed, False)
        if (verb, len(rest)) == ("false", 1):
            return self._false(self._find(rest[0]))
        if verb == "undo":
            target = " ".join(rest)
            if target and not (target.isdecimal() or is_unknown(target)):
                return self._undo_name(target)
            return self._undo(self._find(target) if target else self._latest())
        if (verb, len(rest)) != ("name", 2):
            raise UserError(_USAGE)
        if not self._naming:
            raise UserError("naming is off; launch with naming:=true")
        return self._name(self._find(rest[0]), checked_label(rest[1]))

    def _all(self, seen: list[str]) -> list[Alert]:
        """Return them all, or as many as the operator's board had, which a menu adds."""
        if seen and not seen[0].isdecimal():
            raise UserError(_USAGE)
        return self._store.among_first(int(seen[0]) if seen else self._store.count)

    def _find(self, target: str) -> list[Alert]:
        alerts = list(self._store.by_track.values())
        if is_unknown(target) and target[-1].isdigit():
            found = [a for a in alerts if target in (a.label, subclass_of(a.label))]
        else:
            found = [alert for alert in alerts if str(alert.track) == target]
        if not found:
            raise UserError(f"no alert is, or is still remembered as, {target}; check the number")
        if len(clusters := {alert.label for alert in found}) > 1:
            raise UserError(f"{target} is ambiguous; give {' or '.join(sorted(clusters))}")
        return found

    def _name(self, alerts: list[Alert], name: str) -> Outcome:
        label = name if "/" in name else f"{alerts[0].class_name}/{name}"
        taught = [self._views.examples(alert.track, label, self.clip) for alert in alerts]
        if not any(taught):
            coming = any(
                alert.track in self._store.recent and not self._views.has_let_go(alert.track)
                for alert in alerts
            )
            remedy = "enrol it from the recording with `uav-detector gallery add --track`"
            raise UserError(
                f"no picture of {_list(alerts)} is held; "
                + (f"try again once it is in view, or {remedy}" if coming else remedy)
            )
        self._forget(alerts)
        gallery = self._classifier.gallery
        examples = gallery.examples
        for more in filter(None, taught):
            examples = examples.extended(more)
        self._classifier.use(gallery.holding(examples))
        for alert in alerts:
            alert.name = label
        self._undoable.append(alerts)
        return Outcome(f"named {_list(alerts)} {label}", alerts, True)

    def _false(self, alerts: list[Alert]) -> Outcome:
        taught = self._forget(alerts)
        for alert in alerts:
            alert.false = True
        self._undoable.append(alerts)
        return Outcome(f"closed {_list(alerts)} as false", alerts, taught)

    def _latest(self) -> list[Alert]:
        while self._undoable and not any(a.name or a.false for a in self._undoable[-1]):
            self._undoable.pop()
        if not self._undoable:
            raise UserError("there is no recent name or false to undo; give the track")
        return self._undoable[-1]

    def _undo(self, alerts: list[Alert]) -> Outcome:
        if not any(alert.name or alert.false for alert in alerts):
            raise UserError(f"{_list(alerts)} has no name to undo, and is not closed as false")
        done = "took back the name of" if any(alert.name for alert in alerts) else "reopened"
        return Outcome(f"{done} {_list(alerts)}", alerts, self._forget(alerts))

    def _undo_name(self, name: str) -> Outcome:
        """Take back a name that was given in this flight or in any earlier one."""
        examples = self._classifier.gallery.examples
        own = np.array([name in (label, subclass_of(label)) for label in examples.labels.tolist()])
        if not self._drop(own):
            raise UserError(f"nothing in the gallery was named {name} in flight; check the name")
        alerts = [a for a in self._store.by_track.values() if name in (a.name, subclass_of(a.name))]
        for alert in alerts:
            alert.name = ""
        return Outcome(f"took back the name {name}", alerts, True)

    def _forget(self, alerts: list[Alert]) -> bool:
        """Take names and `false` back, and tell whether that has changed the gallery."""
        examples, named = (
            self._classifier.gallery.examples,
            {(str(a.track), a.name) for a in alerts},
        )
        dropped = self._drop(
            np.array([pair in named for pair in zip(examples.tracks, examples.labels)])
        )
        for alert in alerts:
            alert.name, alert.false = "", False
        return dropped

    def _drop(self, rows: np.ndarray) -> bool:
        gallery = self._classifier.gallery
        rows = rows & gallery.examples.named_in_flight
        if rows.all():
            raise UserError("that would leave the gallery empty")
        if rows.any():
            self._classifier.use(gallery.holding(gallery.examples.take(~rows)))
        return bool(rows.any())


def _list(alerts: list[Alert]) -> str:
    return f"track {alerts[0].track}" if len(alerts) == 1 else f"{len(alerts)} tracks"
