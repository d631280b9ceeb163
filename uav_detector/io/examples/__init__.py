"""Sources of a gallery's examples that are no data set."""
