"""The failures that a user can mend."""


class UserError(Exception):
    """One line that names the cause and the remedy; shown without a traceback."""


class BadFrameError(UserError):
    """One frame is unusable; the next may be fine."""


class EngineError(UserError):
    """The inference runtime failed."""
