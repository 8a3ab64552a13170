"""Remaining life, damage onset and overheating alarms from sensor data."""

__version__ = "0.1.0"
