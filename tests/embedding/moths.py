import cv2
import numpy as np

MARKS = {"red": (220, 40, 30), "yellow": (240, 220, 70), "$blue^$": (40, 70, 220)}


def moth(form, random, *, backdrop=235, shift=0):
    """A dark ellipse with a mark on its left, on a plain backdrop."""
    pixels = np.full((120, 180, 3), backdrop, np.uint8)
    width, height, spot = random.integers((45, 22, 9), (60, 30, 14)).tolist()
    cv2.ellipse(pixels, (90 + shift, 60), (width, height), 0, 0, 360, (70, 50, 30), -1)
    return cv2.circle(pixels, (70 + shift, 60), spot, MARKS[form], -1)
