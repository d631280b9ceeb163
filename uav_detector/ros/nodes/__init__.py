"""The nodes, which are wiring only."""
