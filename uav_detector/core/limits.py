"""How much input is taken. Each is well above real use; more is refused before it is read."""

PIXELS = 120_000_000  # of a frame
VIDEO_FRAMES = 10**7  # of a file: 46 hours at 60 a second
SUBTITLE_BYTES = 256 * 10**6  # three hours at 60 entries a second
XMP_BYTES = 4 * 10**6  # of a picture
EXAMPLES, SUB_CLASSES = 100_000, 500  # of a gallery
ARCHIVE_BYTES = 4 * 10**9  # a gallery or a checkpoint, unpacked
MODEL_BYTES = 10**9
CLASSES, METADATA_CHARACTERS = 5000, 500_000  # of a YOLO model
COCO_BYTES = 10**9
TEXT_BYTES = 16 * 10**6  # a picture's labels, a list of pictures, or YAML
FRAMES_A_FLIGHT = 2000  # that a teacher labels; a longer flight's are taken further apart
