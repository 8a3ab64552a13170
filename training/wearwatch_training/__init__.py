"""Offline training and evaluation of the models that the agent runs."""
