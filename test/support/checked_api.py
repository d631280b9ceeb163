"""Holds each use of a stand-in against the names and signatures in TensorRT's real bindings."""

import enum
import re

_BUILT_IN = {
    "bool": bool,
    "int": int,
    "SupportsInt": int,
    "str": str,
    "buffer": bytes,
    "Buffer": bytes,
}


class Checked:
    """Wraps an object whose class is named as the real one, and refuses what that would refuse."""

    def __init__(self, target, classes):
        vars(self).update(target=target, classes=classes)

    def __getattr__(self, name):
        member = self._member(name)
        value = getattr(self.target, name)
        if "signatures" not in member:
            return value
        return lambda *arguments: call(value, member, arguments, self.classes)

    def __setattr__(self, name, value):
        if not self._member(name).get("settable"):
            raise AttributeError(f"{name} cannot be set")
        setattr(self.target, name, value)

    def _member(self, name):
        owner = type(self.target).__name__
        if name not in self.classes[owner]:
            raise AttributeError(f"the real {owner} has no {name}")
        return self.classes[owner][name]


def call(function, member, arguments, classes):
    arguments = [a.target if isinstance(a, Checked) else a for a in arguments]
    if not any(_accepts(signature, arguments) for signature in member["signatures"]):
        raise AssertionError(f"{arguments} fits none of {member['signatures']}")
    result = function(*arguments)
    wrap = type(result).__name__ in classes and not isinstance(result, enum.Enum)
    return Checked(result, classes) if wrap else result


def _accepts(signature, arguments):
    parameters = re.findall(r", \w+: (?:\w+[.:]+)*(\w+)( =)?", signature)
    required = sum(not default for _, default in parameters)
    return required <= len(arguments) <= len(parameters) and all(
        type(argument) is _BUILT_IN[kind]
        if kind in _BUILT_IN
        else kind in [base.__name__ for base in type(argument).__mro__]
        for argument, (kind, _) in zip(arguments, parameters)
    )


def real_enum(name, classes):
    values = {key: m["value"] for key, m in classes[name].items() if "value" in m}
    return enum.IntEnum(name, values)
