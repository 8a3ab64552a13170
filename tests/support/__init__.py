"""Real brokers and real agent processes, for the tests and the benchmarks."""
