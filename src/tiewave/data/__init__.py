"""Plain, validated records of the data, and their descriptives."""
