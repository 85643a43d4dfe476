"""Finding the specimen in a photo, and measuring its outline."""
