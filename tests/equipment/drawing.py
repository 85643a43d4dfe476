"""Equipment drawn flat, and photographed from a known view."""

from dataclasses import dataclass

import cv2
import numpy as np

SIZE = (1200, 1000)
METRIC = ((10, 6.0), (5, 4.5), (1, 3.0))  # every nth tick, and its length in tick spacings
INCHES = ((16, 5.0), (8, 4.2), (4, 3.4), (2, 2.6), (1, 1.8))
TICK = 20  # pixels between the ticks of a flat ruler
PITCH = 100  # pixels between flat standards or patches

# Colours that suit the names of a ColorChecker's patches; they are not the maker's values.
CHART = np.array([
    [(99, 70, 55), (200, 150, 130), (95, 125, 160), (85, 99, 60), (130, 125, 180), (95, 190, 170)],
    [(220, 120, 40), (70, 90, 170), (195, 85, 95), (90, 55, 110), (160, 190, 60), (230, 160, 40)],
    [(45, 60, 150), (65, 150, 70), (175, 50, 55), (235, 200, 30), (190, 80, 150), (10, 135, 165)],
    [(grey,) * 3 for grey in (240, 200, 160, 120, 85, 50)],
], np.uint8)  # fmt: skip


@dataclass(frozen=True)
class View:
    degrees: float = 0
    scale: float = 1
    mirrored: bool = False
    tilt: float = 0
    """How much nearer one end is than the middle, as a share of the distance."""
    light: tuple[float, float, float] = (1, 1, 1)
    board: int = 40

    def matrix(self, flat):
        height, width = flat.shape[:2]
        centred = [[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, 1]]
        tilted = [[-1 if self.mirrored else 1, 0, 0], [0, 1, 0], [2 * self.tilt / width, 0, 1]]
        turned = np.r_[cv2.getRotationMatrix2D((0, 0), self.degrees, self.scale), [[0, 0, 1]]]
        turned[:2, 2] = np.divide(SIZE, 2)
        return turned @ tilted @ centred

    def places(self, flat, places):
        return cv2.perspectiveTransform(np.array([places], float), self.matrix(flat))[0]

    def photograph(self, flat):
        soft = cv2.GaussianBlur(flat, (0, 0), 0.6 / self.scale)
        photo = cv2.warpPerspective(soft, self.matrix(flat), SIZE, borderValue=[self.board] * 3)
        if photo.ndim == 3:
            photo = cv2.transform(photo, np.diag(self.light).astype(float))
        return cv2.add(photo, np.resize(_NOISE, photo.shape), dtype=cv2.CV_8U)


_NOISE = np.random.default_rng(0).normal(0, 1.5, 100_003).round().astype(np.int8)


def draw_standards(greys, *, holder=45, columns=None):
    """Give discs of radius 36 in their holders, and their centres."""
    cells = np.array([divmod(n, columns or len(greys))[::-1] for n in range(len(greys))])
    centres = (cells + 1) * PITCH
    flat = np.full((*(centres.max(axis=0)[::-1] + PITCH), 3), 60, np.uint8)
    for centre, grey in zip(centres.tolist(), greys, strict=True):
        cv2.circle(flat, centre, 45, [holder] * 3, -1, cv2.LINE_AA)
        cv2.circle(flat, centre, 36, [grey] * 3, -1, cv2.LINE_AA)
    return flat, centres


def draw_chart(colours=CHART):
    """Give patches 81 pixels wide in a black frame, and their centres."""
    rows, columns = colours.shape[:2]
    flat = np.full(((rows + 1) * PITCH, (columns + 1) * PITCH, 3), 42, np.uint8)
    centres = (np.argwhere(np.ones((rows, columns)))[:, ::-1] + 1) * PITCH
    for (x, y), colour in zip(centres, colours.reshape(-1, 3), strict=True):
        flat[y - 40 : y + 41, x - 40 : x + 41] = colour
    return flat, centres


def draw_edge(count=80, *, pattern=METRIC, spacing=TICK, halved=0, width=3):
    """Give one edge of a ruler `count` ticks long, the first `halved` gaps with half ticks."""
    flat = np.full((10 * TICK, (count + 2) * TICK), 225, np.uint8)
    for number in range(int(count * TICK / spacing) + 1):
        x = TICK + round(number * spacing) - width // 2
        length = next(length for every, length in pattern if number % every == 0)
        flat[: round(length * spacing), x : x + width] = 30
        if number < halved:
            flat[: 2 * TICK, x + TICK // 2 : x + TICK // 2 + width] = 30
        if number % pattern[0][0] == 0:
            label = str(number // pattern[0][0])
            cv2.putText(flat, label, (x + 6, 8 * TICK), cv2.FONT_HERSHEY_SIMPLEX, 1.6, 30, 3)
    return flat


def centres_of(patches):
    return np.array([(patch.x, patch.y) for patch in patches]).reshape(-1, 2)
