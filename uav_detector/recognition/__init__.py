"""From embeddings to labels: the gallery, matching, calibration and clusters of unknowns."""
