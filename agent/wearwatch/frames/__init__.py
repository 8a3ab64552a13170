"""Payload bytes -> validated frames."""
