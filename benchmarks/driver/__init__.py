"""What measure.py and the benchmarks that it runs have in common."""
