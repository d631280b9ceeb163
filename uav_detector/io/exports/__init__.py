"""What `detect` and `extract` write."""
