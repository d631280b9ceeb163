"""The uav-detector command."""
