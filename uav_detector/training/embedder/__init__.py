"""Training the crop embedder."""
