"""The mission report: where to walk, and what ground was not searched."""
