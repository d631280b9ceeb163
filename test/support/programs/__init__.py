"""Programs that the launch tests start: `python -m support.programs.NAME`."""
