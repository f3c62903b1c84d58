"""Readers, benchmarks and splits."""
