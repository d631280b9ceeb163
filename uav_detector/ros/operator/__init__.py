"""Alerts and markers on their way to the operator, and commands on their way back."""
