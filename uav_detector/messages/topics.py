"""The names of our topics, relative to the nodes' namespace."""

NAMESPACE = "uav_detector"

IMAGE = "image"
CANDIDATES, OBJECTS, DETECTIONS = "candidates", "objects", "detections"
ALERTS, ALERT_IMAGE, ALERT_FIX = "alerts", "alert_image", "alert_fix"
ANSWER, REPLIES, BOARD, STATES = "answer", "replies", "alert_board", "alert_states"
DIAGNOSTICS, DIAGNOSTICS_TYPE = "/diagnostics", "diagnostic_msgs/msg/DiagnosticArray"
CONFIGURATION = "configuration"
ANNOTATED, STREAM, MARKERS = "image_annotated", "image_annotated/compressed", "markers"
CAMERA_COPY = "image_recorded/compressed"
# Between the onboard nodes.
CROP_REQUESTS, CROPS, PREVIEW, SCENE = "crop_requests", "crops", "preview", "scene"
CROP_EMBEDDINGS = "crop_embeddings"
# On the operator's laptop.
VIEW, VIEW_MARKERS, INTERACTIVE_MARKERS = "operator/view", "operator/markers", "operator/buttons"

DRAWN = (ALERT_IMAGE, ANNOTATED, STREAM, PREVIEW, VIEW)  # pictures that are no camera's
