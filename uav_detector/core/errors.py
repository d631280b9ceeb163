"""The failures that a user can mend."""


class UserError(Exception):
    """One line that names the cause and the remedy; the command shows it without a traceback.

    Example:
        >>> try:
        ...     Pipeline.load(min_scor=0.5)
        ... except UserError as error:
        ...     print(error)
        min_scor is no parameter; try min_score

    """


class BadFrameError(UserError):
    """One frame is unusable; the next may be fine.

    Example:
        >>> try:
        ...     pipeline(cv2.imread("picture.jpg") / 255)
        ... except BadFrameError as error:
        ...     print(error)
        the frame is float64 of shape (720, 1280, 3); give uint8 BGR, as OpenCV does

    """


class EngineError(UserError):
    """The inference runtime failed.

    Example:
        >>> try:
        ...     pipeline = Pipeline.load(engine="tensorrt")
        ... except EngineError:
        ...     pipeline = Pipeline.load(engine="onnxruntime")

    """
