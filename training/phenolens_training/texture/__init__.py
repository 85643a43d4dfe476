"""The DVC stages of a texture model: trunk, sample, evaluate and export."""
