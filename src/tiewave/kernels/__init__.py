"""Compiled building blocks: records in memory, the graph store, random streams."""
