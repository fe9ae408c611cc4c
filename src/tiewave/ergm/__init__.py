"""Exponential random graph models, static and temporal."""
