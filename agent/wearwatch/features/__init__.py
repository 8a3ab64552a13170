"""Numpy functions over batches, shared by the agent and by training."""
