"""The alerts on disk, from which a classifier takes them up after a kill or a power cut."""
