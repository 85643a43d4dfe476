"""Photos of every supported format, read into one upright sRGB form."""

from phenolens_services.io.photos.folders import PhotoListing, list_photos
from phenolens_services.io.photos.photo import Photo, Pixels, ReadOptions
from phenolens_services.io.photos.reading import read_photo

__all__ = ["Photo", "PhotoListing", "Pixels", "ReadOptions", "list_photos", "read_photo"]
