"""Remaining life from slow sensor trends, by an Elman RNN and an LSTM."""
