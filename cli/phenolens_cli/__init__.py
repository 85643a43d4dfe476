"""The `phenolens` command: it parses, calls and prints."""
