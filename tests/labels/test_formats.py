import base64
import io
import json
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi

from phenolens.errors import InputError, LimitError
from phenolens_services.io.labels import Labels, PhotoLabels, write_coco, write_csv

BLOCK = np.zeros((30, 40), np.uint8)
BLOCK[3:7, 2:12] = 1
CENTRES = [[2, 3], [11, 3], [11, 6], [2, 6]]
CORNERS = [[2, 3], [12, 3], [12, 7], [2, 7]]


def coco(**annotation):
    return {
        "images": [{"id": 9, "file_name": "a.jpg"}, {"id": 3, "file_name": "b.jpg"}],
        "categories": [{"id": 4, "name": "wing", "keypoints": ["tip", "base"]}],
        "annotations": [{"image_id": 9, "category_id": 4, **annotation}],
    }


def via(**shape):
    return {
        "filename": "a.jpg",
        "regions": [
            {"shape_attributes": shape, "region_attributes": {"note": "x", "Class": {"wing": True}}}
        ],
    }


def labelme(*shapes):
    keys = ("label", "shape_type", "points", "mask")
    return {"imagePath": "..\\a.jpg", "shapes": [dict(zip(keys, s, strict=False)) for s in shapes]}


def cvat(shapes):
    return f'<annotations><image name="a.jpg" width="40" height="30">{shapes}</image></annotations>'


def roi(points, kind):
    selection = ImagejRoi.frompoints(points)
    selection.roitype = kind
    return selection.tobytes()


def archive(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return buffer.getvalue()


def png(size):
    buffer = io.BytesIO()
    Image.new("L", size, 1).save(buffer, "PNG")
    return base64.b64encode(buffer.getvalue()).decode()


VIA_POLYGON = via(name="polygon", all_points_x=[2, 11, 11, 2], all_points_y=[3, 3, 6, 6])
REGIONS = {
    "coco polygon": coco(segmentation=[np.ravel(CORNERS).tolist()]),
    "coco runs": coco(segmentation={"size": [30, 40], "counts": [63, *[4, 26] * 9, 4, 863]}),
    "coco packed runs": coco(
        segmentation={"size": [30, 40], "counts": "o14j000000000000000000Uj0"}
    ),
    "via 1": {"a.jpg1": VIA_POLYGON | {"regions": {"0": VIA_POLYGON["regions"][0]}}},
    "via 2 project": {"_via_settings": {}, "_via_img_metadata": {"a.jpg1": VIA_POLYGON}},
    "via rectangle": [via(name="rect", x=2, y=3, width=10, height=4)],
    "via csv": "filename,file_attributes,region_shape_attributes,region_attributes\n"
    'a.jpg,{},"{""name"":""rect"",""x"":2,""y"":3,""width"":10,""height"":4}","{""a"":""wing""}"',
    "labelme polygon": labelme(("wing", "polygon", CENTRES)),
    "labelme rectangle": labelme(("wing", "rectangle", [[11, 6], [2, 3]])),
    "labelme mask": labelme(("wing", "mask", [[2, 3], [11, 6]], png((10, 4)))),
    "labelme utf-16": json.dumps(labelme(("wing", "polygon", CENTRES))).encode("utf-16"),
    "cvat polygon": cvat('<polygon label="wing" points="2,3;12,3;12,7;2,7"/>'),
    "cvat turned box": cvat('<box label="wing" xtl="5" ytl="0" xbr="9" ybr="10" rotation="90"/>'),
    "cvat mask": cvat('<mask label="wing" rle="10, 40" left="2" top="2" width="10" height="5"/>'),
    "imagej archive": archive(
        {"wing.roi": roi(CORNERS, ROI_TYPE.POLYGON), "__MACOSX/._wing.roi": ""}
    ),
    "phenolearn project": [
        {"file_name": "a.jpg", "segmentations": {"wing": {"contours": [[[p] for p in CENTRES]]}}}
    ],
    "phenolearn csv": f'file,wing\na.jpg,"{[[[p] for p in CENTRES]]}"\nb.jpg,[]',
    "flat outline": f'file,view,wing\na.jpg,back,"{np.ravel(CENTRES).tolist()}"',
    "two flat outlines": "file;wing\na.jpg;[2,3,5,3,5,6,2,6], [6,3,11,3,11,6,6,6]",
}
POINTS = {
    "coco": coco(keypoints=[10.5, 20, 1, 0, 0, 0]),
    "cvat": cvat(
        '<skeleton label="wing"><points label="tip" points="10.5,20"/>'
        '<points label="base" outside="1" points="1,1"/></skeleton>'
    ),
    "dlib": '<dataset><images><image file="x/a.jpg"><box><part name="tip" x="10.5" y="20"/>'
    '<part name="base" x="-1" y="-1"/></box></image></images></dataset>',
    "labelme": labelme(("tip", "point", [[10.5, 20]]), ("base", "point", [[-1, -1]])),
    "deeplabcut": "scorer,M,M,M,M\nbodyparts,tip,tip,base,base\ncoords,x,y,x,y\nv\\a.jpg,10.5,20,,",
    "deeplabcut split path": "scorer;;;M;M;M;M\nindividuals;;;i;i;i;i\n"
    "bodyparts;;;tip;tip;base;base\ncoords;;;x;y;x;y\nlabeled-data;v;a.jpg;10,5;20;;",
    "long": "File,Point,X,Y,confidence\na.jpg,tip,10.5,20,0.9\na.jpg,base,NA,NA,0.1",
    "wide": "\ufeffid;tip_x;tip_y;base X;base Y\r\na;10,5;20;-1;-1\r\n",
    "wide with prefixes": "uv,file,y.tip,x.tip,x.base,y.base\nb.jpg,a.jpg,20,10.5,,",
}


@pytest.mark.parametrize("name", REGIONS)
def test_every_format_gives_the_same_region(read, name):
    labels = read(REGIONS[name], "a.any")
    assert (labels.classes, list(labels.photos)) == (("wing",), ["a.jpg"])
    assert labels.photos["a.jpg"].points is None
    assert_array_equal(labels.photos["a.jpg"].mask(), BLOCK)


@pytest.mark.parametrize("name", POINTS)
def test_every_format_gives_the_same_points(read, name):
    labels = read(POINTS[name])
    assert (labels.point_names, list(labels.photos)) == (("tip", "base"), ["a.jpg"])
    assert labels.photos["a.jpg"].mask() is None
    assert_array_equal(labels.photos["a.jpg"].points, [[10.5, 20], [nan, nan]])


@pytest.mark.parametrize(
    "content",
    [
        "2\t3\n12\t3\n12\t7\n2\t7\n",
        "2,0;3,0\r\n12;3\r\n\r\n12,7\r\n2, 7",
        " ,X,Y\n1,2,3\n2,12,3\n3,12,7\n4,2,7\n",
        "id,X1,Y1,X2,Y2,X3,Y3,X4,Y4\na,2,3,12,3,12,7,2,7",
        roi(CORNERS, ROI_TYPE.POINT),
        roi(CORNERS, ROI_TYPE.POLYGON),
        archive({f"0003-000{i}.roi": roi([p], ROI_TYPE.POINT) for i, p in enumerate(CORNERS)}),
    ],
    ids=range(7),
)
def test_unnamed_points_are_numbered(read, content):
    labels = read(content, "a_landmarks.txt", kind="points")
    assert labels.point_names == ("1", "2", "3", "4")
    assert labels.photos["a.jpg"].points.tolist() == CORNERS


def test_xy_is_an_outline_on_request_and_may_run_upward(read):
    labels = read("2 27\n12 27\n12 23\n2 23", "a.txt", kind="regions", y_axis="up")
    assert labels.classes == ("specimen",)
    assert_array_equal(labels.photos["a.jpg"].mask(), BLOCK)


def test_kind_chooses_from_a_file_that_holds_both(read):
    both = labelme(
        ("wing", "polygon", CENTRES), ("tip", "point", [[9, 9]]), ("vein", "line", CENTRES[:2])
    )
    assert [
        (x.classes, x.point_names)
        for x in (read(both, kind=k) for k in (None, "regions", "points"))
    ] == [
        (("wing",), ("tip",)),
        (("wing",), ()),
        ((), ("tip",)),
    ]
    assert "'line'" in read(both).notes[0]
    with pytest.raises(InputError, match="no points"):
        read(REGIONS["via 1"], kind="points")


@pytest.mark.parametrize(
    "content",
    [
        [via(name="circle", cx=20, cy=15, r=10)],
        [via(name="ellipse", cx=20, cy=15, rx=10, ry=10, theta=1)],
        labelme(("wing", "circle", [[20, 15], [26, 23]])),
        cvat('<ellipse label="wing" cx="20" cy="15" rx="10.5" ry="10.5"/>'),
    ],
    ids=range(4),
)
def test_round_shapes(read, content):
    assert read(content).photos["a.jpg"].mask().sum() == pytest.approx(np.pi * 10.5**2, rel=0.05)


def test_an_imagej_composite_has_a_hole_and_an_oval_is_round(read):
    path = [0, 0, 0, 1, 9, 0, 1, 9, 9, 1, 0, 9, 4, 0, 2, 2, 1, 4, 2, 1, 4, 4, 1, 2, 4, 4]
    composite = ImagejRoi(
        roitype=ROI_TYPE.RECT, shape_roi_size=len(path), multi_coordinates=np.float32(path)
    )
    assert read(composite.tobytes(), "a.roi").photos["a.jpg"].mask().sum() == 81 - 4
    oval = ImagejRoi(roitype=ROI_TYPE.OVAL, left=2, top=3, right=6, bottom=7)
    assert read(oval.tobytes(), "a.roi").photos["a.jpg"].mask().sum() == 16 - 4


def test_deeplabcut_animals_are_kept_apart(read):
    text = "scorer,M,M,M,M\nindividuals,m,m,f,f\nbodyparts,e,e,e,e\ncoords,x,y,x,y\na.jpg,5,6,7,8"
    assert read(text).point_names == ("m.e", "f.e")


def test_merging_classes_does_not_make_holes(read):
    nested = labelme(
        ("wing", "polygon", CORNERS), ("spot", "polygon", [[4, 4], [8, 4], [8, 6], [4, 6]])
    )
    assert read(nested, class_names={"spot": "wing"}).photos["a.jpg"].mask().sum() == 55


def test_a_folder_of_files_beside_their_photos(read, tmp_path):
    folder = tmp_path / "photos"
    (folder / "a.json").write_text(json.dumps(REGIONS["labelme polygon"]))
    (folder / "b.jpg.roi").write_bytes(roi(CORNERS, ROI_TYPE.FREEHAND))
    (folder / "notes.txt").write_text("Drawn in May")
    labels = read(folder, class_names={"specimen": "wing"})
    assert_array_equal([photo.mask() for photo in labels.photos.values()], [BLOCK, BLOCK])
    assert "notes.txt" in labels.notes[0]


def test_long_tables_keep_the_order_of_points_and_the_photos_attributes(read):
    labels = read(
        "file,id,by,point,x,y\na.jpg,007,A,z,5,5\na.jpg,007,B,a,6,6\n"
        + "".join(f"b.jpg,1,A,{p},7,7\n" for p in "zma")
    )
    assert labels.point_names == ("z", "m", "a")
    assert_array_equal(labels.photos["a.jpg"].points, [[5, 5], [nan, nan], [6, 6]])
    assert labels.photos["a.jpg"].attributes == {"id": "007"}


def test_accents_are_one_spelling_and_likely_slips_are_noted(read):
    labels = read("file,point,x,y\na.jpg,é,5,5\na.jpg,tip,6,6\nb.jpg,e\u0301,5,5\nb.jpg,Tip.,6,6")
    assert labels.point_names == ("é", "tip", "Tip.")
    assert "kept apart: tip, Tip." in labels.notes[0]


def test_xy_may_be_quoted_and_start_with_an_absent_point(read):
    labels = read('"NaN","NaN"\n"5,5","6"', "a.txt")
    assert_array_equal(labels.photos["a.jpg"].points, [[nan, nan], [5.5, 6]])


@pytest.mark.parametrize("write", [write_coco, write_csv])
def test_points_survive_writing(read, add_photo, tmp_path, write):
    add_photo("=é/-c, d.jpg")
    points = np.array([[1.234, 20.125], [nan, nan], [0, 0]])
    write(
        Labels((), ("z", "-a", "10"), {"=é/-c, d.jpg": PhotoLabels((40, 30), points)}),
        tmp_path / "out",
    )
    copy = read(tmp_path / "out")
    assert copy.point_names == ("z", "-a", "10")
    assert_array_equal(copy.photos["=é/-c, d.jpg"].points, points)


def test_masks_survive_coco(read, tmp_path):
    noise = np.random.default_rng(0).integers(0, 3, (30, 40), np.uint8)
    for masks in ([BLOCK * 2, noise], [noise, BLOCK * 0]):
        photos = {
            name: PhotoLabels((40, 30), attributes={"view": "back"}, draw=mask.copy)
            for name, mask in zip(("a.jpg", "b.jpg"), masks, strict=True)
        }
        write_coco(Labels(("wing", "body"), (), photos), tmp_path / "out")
        copy = read(tmp_path / "out")
        assert (copy.classes, copy.photos["b.jpg"].attributes) == (
            ("wing", "body"),
            {"view": "back"},
        )
        assert_array_equal([photo.mask() for photo in copy.photos.values()], masks)


FAULTS = [
    ("", InputError, "empty"),
    ('{"images": [', InputError, "line 1"),
    ({"a": 1}, InputError, "not COCO"),
    ("<annotation/>", InputError, "not CVAT"),
    ("<annotations><track/></annotations>", InputError, "video"),
    (b"\x89HDF", InputError, "CSV"),
    (b"Iout", InputError, "damaged"),
    (archive({"xl/workbook.xml": ""}), InputError, "as CSV"),
    ("file,sex\na.jpg,f", InputError, "file, sex, but no labels"),
    ("file,a_x,a_y\na.jpg,1,", InputError, r"row 2, column 3 \(a_y\)"),
    ("file,a_x,a_y,b_x\na.jpg,1,1,1", InputError, "'b' has only one"),
    ('file,wing\na.jpg,"[1, 2, 3"', InputError, "row 2, column 2"),
    (cvat("<polygon/>"), InputError, "lacks 'points'"),
    (coco(keypoints=[np.inf, 1, 2, 1, 1, 2]), InputError, "infinite"),
    (coco(keypoints=[1, 1, 2]), InputError, "1 keypoints for 2 names"),
    (coco(segmentation={"size": [30, 40], "counts": [5]}), InputError, "do not fill"),
    (coco(segmentation={"size": [10**6, 10**6], "counts": [10**12]}), LimitError, "megapixels"),
    (coco(segmentation=[[0, 0, 1e12, 0, 5, 5]]), LimitError, "outline"),
    ("[" * 100_000, LimitError, "nested"),
    ('<!DOCTYPE a [<!ENTITY b "c">]><annotations>&b;</annotations>', LimitError, "entities"),
    (archive({f"{i}.roi": "" for i in range(10_001)}), LimitError, "members"),
    ("5 5\n" * 5001, LimitError, "5001 points"),
    (labelme(*((str(i), "polygon", CENTRES) for i in range(256))), LimitError, "256 classes"),
]


@pytest.mark.parametrize(("content", "error", "message"), FAULTS, ids=[f[2] for f in FAULTS])
def test_faults_name_the_file_and_the_cause(read, content, error, message):
    with pytest.raises(error, match=rf"a\.any.*{message}"):
        read(content, "a.any")


@settings(
    derandomize=True,
    max_examples=300,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.sampled_from([*REGIONS.values(), *POINTS.values()]),
    st.integers(0, 400),
    st.integers(0, 4),
    st.sampled_from([b"", b"-", b"9e99", b"null", b"NaN", b"[]", b",", b'"', b"\n", b"\xff"]),
)
def test_a_damaged_file_is_read_or_refused(read, content, place, length, insert):
    content = json.dumps(content) if isinstance(content, dict | list) else content
    content = content.encode() if isinstance(content, str) else content
    place %= len(content)
    with suppress(InputError):
        labels = read(content[:place] + insert + content[place + length :], "a.any")
        for photo in labels.photos.values():
            assert photo.draw is None or photo.mask().shape == (30, 40)
