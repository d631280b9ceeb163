"""Reading and writing what users have on disk."""
