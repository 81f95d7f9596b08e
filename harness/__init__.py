"""Real servers and real Epochal processes, for the tests and the benchmarks."""
