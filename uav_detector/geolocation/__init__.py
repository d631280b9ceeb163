"""From pixels to places: the camera model, its pose and the ground."""
