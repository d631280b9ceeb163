"""A rendered flight with exact truth."""
