"""The stages of a frame, as plain classes over NumPy arrays."""
