"""Texture distance (Risbud 2022): how unlike a reference patch each part of a scene is."""
