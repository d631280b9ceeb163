"""What every stage shares: boxes, detections, labels, time, settings, errors and files."""
