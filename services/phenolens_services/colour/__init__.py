"""Colour inside a mask."""
