"""Sampling, assignment, losses and the training loop."""
