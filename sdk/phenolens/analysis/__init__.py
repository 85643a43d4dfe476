"""Downstream statistics on results: phenotype space, trees, shape, mixed models and gaze."""
