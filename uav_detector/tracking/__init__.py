"""From frames to tracks: the track table, association and smoothing."""
