"""Telling files by their content."""

import hashlib
from pathlib import Path


def hash_file(path: Path) -> str:
    """Give a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
