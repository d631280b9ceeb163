"""What the launch files decide and share."""
