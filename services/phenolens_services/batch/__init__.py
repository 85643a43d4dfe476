"""Measuring a whole collection into an output folder."""
