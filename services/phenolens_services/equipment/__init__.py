"""Finding grey standards, colour charts and rulers in a photo, with no labels.

Places are pixels of the array passed in: x right, y down, whole numbers at pixel centres.
"""
