"""Measures of clutter, edge disruption and pattern, as functions on arrays."""
