"""Species-specific saliency (Pike 2018), as functions on arrays."""
