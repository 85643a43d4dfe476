"""What the stages do differently for an embedding model."""
