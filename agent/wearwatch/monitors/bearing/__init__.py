"""Bearings: damage onset from vibration, then remaining life."""
