import numpy as np
import pytest

from phenolens_services.batch.doubt import Doubts

KITE, ARROW = np.array([0, 10 + 4j, 30, 10 - 4j]), np.array([0, 25 + 9j, 30, 25 - 9j])


def rows(count=60):
    """Two species, at any angle and size, with a point that is always off the specimen."""
    random = np.random.default_rng(0)
    for index in range(count):
        jitter = random.normal(1, 0.02, 4)
        yield {
            "file": f"{index}",
            "status": "ok",
            "message": "",
            "confidence": 1 - 0.03 * jitter[0],
            "area_px": 6000 * jitter[1],
            "length_px": (200 if index % 3 else 120) * jitter[2],
            "width_px": 60,
            "perimeter_px": 450 * jitter[3],
            "landmarks": points((KITE if index % 3 else ARROW) + random.normal(0, 0.2, 4), random),
            "points_off": ["ruler"],
        }


def points(shape, random, confidence=0.8):
    turned = shape * random.uniform(1, 9) * np.exp(1j * random.uniform(0, 6))
    return [[f"p{n}", z.real, z.imag, confidence] for n, z in enumerate(turned)]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"confidence": 0.8}, "less sure of this outline"),
        ({"perimeter_px": 900}, "outline is unlike"),
        ({"landmarks": points(KITE[[1, 0, 2, 3]], np.random.default_rng(1))}, "arranged unlike"),
        ({"landmarks": points(KITE, np.random.default_rng(1), 0.4)}, "sure of these landmarks"),
        ({"points_off": ["ruler", "p2"]}, "off the specimen: p2"),
        ({"status": "flagged", "message": "its scale is odd"}, "its scale is odd"),
    ],
)
def test_the_odd_photo_comes_first_with_its_reason(change, reason):
    collection = list(rows())
    collection[7] |= change
    scored = list(map(Doubts(collection).scored, collection))
    first = max(scored, key=lambda row: row["doubt"])
    assert (first["file"], reason in first["doubt_reasons"]) == ("7", True)
    assert sum(bool(row["doubt_reasons"]) for row in scored) <= 12


def test_a_reviewed_photo_keeps_only_its_faults():
    collection = list(rows())
    odd = collection[7] | {"confidence": 0.5, "review": "accepted"}
    doubts = Doubts([*collection, odd])
    assert doubts.scored(odd)["doubt"] == 0
    assert doubts.scored(odd | {"message": "not calibrated"})["doubt_reasons"] == "not calibrated"
