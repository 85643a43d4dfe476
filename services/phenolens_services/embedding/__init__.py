"""Specimens as points in a phenotype space."""
