"""The compiled simulator: records, micro-steps, and the statistics of a simulated period."""
