import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from phenolens.formats.tps import read_tps
from phenolens_services.io.labels import LabelOptions, read_labels
from phenolens_services.io.photos import list_photos


@pytest.fixture
def read_set(real_data):
    def read(name, **options):
        path = real_data / "photos" / name
        labels = read_labels(
            path, list_photos(path.parent / "images").photos, LabelOptions(**options)
        )
        assert not labels.unmatched
        return labels

    return read


@pytest.mark.parametrize(
    ("name", "photos", "classes", "points"),
    [
        ("seg-fish-sashimi/via_region_data.json", 138, ("fish",), 0),
        ("camo-cod10k-sample/masks", 45, ("255",), 0),
        ("lm-snail-shells/landmarks.tps", 136, (), 15),
        ("birds-project-plumage/annotated/demo_segmentation_annotations.csv", 4, ("outline",), 0),
        ("birds-project-plumage/phenolearn_demo/pts.csv", 10, (), 3),
    ],
)
def test_photo_sets(read_set, name, photos, classes, points):
    labels = read_set(name)
    assert (len(labels.photos), labels.classes, len(labels.point_names)) == (
        photos,
        classes,
        points,
    )
    assert labels.notes == ()


def test_ant_masks_lose_their_background_and_strays(read_set, real_data):
    labels = read_set("seg-ants-antweb/masks_256")
    assert (len(labels.photos), labels.classes) == (139, ("1", "2", "3"))
    assert any("(7, 18)" in note for note in labels.notes)
    stretched = np.asarray(
        Image.open(real_data / "photos/seg-ants-antweb/masks/antweb1008066_p_msk.png")
    )
    assert (labels.photos["antweb1008066_p_1.jpg"].mask() == stretched % 6).mean() > 0.995


def test_the_wings_tps_and_csv_agree(read_set):
    tps = read_set("lm-fly-wings/landmarks.tps")
    csv = read_set("lm-fly-wings/landmarks.csv", y_axis="up")
    assert tps.photos["63002.jpg"].points[0].tolist() == [284, 404]
    assert_array_equal(*([photo.points for photo in x.photos.values()] for x in (tps, csv)))


def test_bird_points_out_of_view_are_absent(read_set):
    labels = read_set("birds-project-plumage/annotated/demo_point_annotations.csv")
    photo = next(iter(labels.photos.values()))
    assert labels.point_names[4:7] == ("s99.standard", "throat", "breast")
    assert np.isnan(photo.points[:, 0]).tolist() == [False] * 5 + [True] * 5 + [False] * 5
    assert (photo.size, photo.attributes["view"]) == ((4948, 3280), "back")


def test_phenolearns_project_and_export_agree(read_set):
    project, export = (
        list(read_set(f"birds-project-plumage/phenolearn_demo/{name}").photos.values())[2].mask()
        for name in ("bird_10_process.json", "seg.csv")
    )
    assert project.any()
    assert np.array_equal(project, export)


@pytest.mark.parametrize(
    ("name", "photo", "classes", "points"),
    [
        ("coco-keypoints/test_locust.json", "630.jpg", (), 35),
        ("cvat/2018_neon_beetles_bbox.xml", "A00000001831.jpg", ("bbox",), 0),
        ("cvat/train.xml", "img1.jpg", ("specimen",), 7),
        ("deeplabcut/CollectedData_Mackenzie.csv", "img005.png", (), 5),
        ("deeplabcut/CollectedData_Pranav.csv", "img0000.png", (), 4),
        ("dlib-xml/test0.xml", "BB00096SALM02.jpg", (), 40),
        ("imagej-roi/ijzip.zip", "ijzip.jpg", ("oval", "rect"), 20),
        ("imagej-roi/freehand_selection.roi", "freehand_selection.jpg", ("specimen",), 0),
        ("imagej-xy/polistes_01_landmarks.txt", "polistes_01.jpg", (), 8),
        ("labelme/2011_000006.json", "2011_000006.jpg", ("person", "chair", "sofa"), 0),
        (
            "labelme/primitives.json",
            "primitives.jpg",
            ("rectangle", "circle", "polygon", "octagon"),
            1,
        ),
        ("tps/ForeWing.TPS", "eb008.tif", (), 36),
        ("via/_fish-segmentation-regions.json", "344748.jpg", ("fish",), 0),
    ],
)
def test_files_from_other_tools(real_data, add_photo, name, photo, classes, points):
    labels = read_labels(real_data / "label-formats" / name, {photo: add_photo(photo)})
    assert (list(labels.photos), labels.classes, len(labels.point_names)) == (
        [photo],
        classes,
        points,
    )


def test_tpsdig_with_decimal_commas(real_data):
    records = read_tps(real_data / "label-formats/tps/laura_landmarks_raw.TPS")
    assert (len(records), records[0].scale, records[0].curves[0].shape) == (52, 0.005383, (20, 2))
