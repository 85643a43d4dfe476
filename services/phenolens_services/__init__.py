"""Everything that runs where the photos are measured."""
