"""A node's parameters: declared from its settings, and changed only by the operator."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from uav_detector.core.errors import UserError
from uav_detector.core.settings import Settings
from uav_detector.core.storage import replacing
from uav_detector.ros.flight import drone_folder, flight_id

S = TypeVar("S", bound=Settings)

_REFUSAL = "parameters need the operator's key; use `uav-detector send set NAME VALUE`"


class Parameters:
    """`changed` is called after each change. What has been changed outlasts a respawn."""

    def __init__(self, node: Node, changed: Callable[[], None]) -> None:
        self._node, self._changed = node, changed
        self._in_force: dict[type[Settings], Settings] = {}
        self._appliers: dict[type[Settings], Callable[[Any], object]] = {}
        self._path = drone_folder(node.get_namespace()) / f"{node.get_name()}.json"
        self._declaring = self.open = False  # the second lets anyone change them
        self._launched: dict[str, Any] = {}
        self.unsaved = ""  # why the latest change will not outlast a respawn
        node.add_on_set_parameters_callback(self._change)

    @property
    def values(self) -> dict[str, Any]:
        """Those in force."""
        return {k: v for group in self._in_force.values() for k, v in vars(group).items()}

    def declare(self, group: type[S], apply: Callable[[S], object] | None = None) -> S:
        """Declare a parameter for each field of `group`, and return their values.

        Those that are marked live may change later, and `apply` then gets the group.
        """
        values, self._declaring = {}, True
        for field in fields(group):
            # Typed dynamically, so that YAML's `1` is taken for `1.0`; `Settings` checks types.
            descriptor = ParameterDescriptor(
                description=field.metadata["description"],
                dynamic_typing=True,
                read_only=not (apply and field.metadata["live"]),
            )
            declared = self._node.declare_parameter(field.name, field.default, descriptor)
            values[field.name] = declared.value
        self._declaring, self._in_force[group] = False, (chosen := group(**values))
        if apply:
            self._appliers[group] = apply
        return chosen

    def resume(self) -> None:
        """Take up what was changed before a respawn. Call this once all are declared."""
        self._launched = {"flight": flight_id(), "parameters": self.values}
        with suppress(OSError, ValueError, KeyError, TypeError, UserError):
            kept = json.loads(self._path.read_text())
            if kept["launched"] == self._launched and kept["changed"]:
                self._set(kept["changed"])
                self._node.get_logger().info(f"Kept what was set in flight: {kept['changed']}")

    def is_live(self, name: str) -> bool:
        """Tell whether this node has a parameter that may change in flight."""
        return any(f.name == name and f.metadata["live"] for g in self._appliers for f in fields(g))

    def set_text(self, name: str, text: str) -> None:
        """Change such a parameter."""
        value: object = text
        with suppress(ValueError):  # `Settings` then says what it wants
            value = type(self.values[name])(text)
        self._set({name: value})

    def _set(self, values: Mapping[str, Any]) -> None:
        with self._opened():
            parameters = [Parameter(name, value=value) for name, value in values.items()]
            result = self._node.set_parameters_atomically(parameters)
        if not result.successful:
            raise UserError(result.reason)

    @contextmanager
    def _opened(self) -> Iterator[None]:
        was, self.open = self.open, True
        try:
            yield
        finally:
            self.open = was

    def _change(self, parameters: list[Any]) -> SetParametersResult:
        if self._declaring or not self.open:
            return SetParametersResult(successful=self._declaring, reason=_REFUSAL)
        try:
            changed = {
                group: replace(self._in_force[group], **values)
                for group in self._appliers
                if (values := {p.name: p.value for p in parameters if hasattr(group, p.name)})
            }
            for group, settings in changed.items():
                self._appliers[group](settings)
                self._in_force[group] = settings
        except UserError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._save()
        self._changed()
        return SetParametersResult(successful=True)

    def _save(self) -> None:
        launched, self.unsaved = self._launched.get("parameters", {}), ""
        changed = {name: v for name, v in self.values.items() if v != launched.get(name)}
        try:
            with replacing(self._path) as scratch:
                scratch.write_text(json.dumps({"launched": self._launched, "changed": changed}))
        except OSError as error:
            self.unsaved = str(error)
