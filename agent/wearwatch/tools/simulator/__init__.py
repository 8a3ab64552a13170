"""Synthetic machines, for the demo, the tests and the benchmarks. None of this is measured data."""
