"""Labelled data sets; image, video and bag sources; writers."""
