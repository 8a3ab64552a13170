"""Training and evaluation of bearing models."""
