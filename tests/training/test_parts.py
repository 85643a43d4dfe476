import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from phenolens import InputError, ModelError
from phenolens_services.export.graphs import export_graph
from phenolens_services.io.letterbox import Letterbox
from phenolens_services.pose.heatmaps import decode_heatmaps
from phenolens_services.segmentation.trained import decode_logits
from phenolens_training.batches import Batches, mirror_order
from phenolens_training.checkpoints import load_trained, save_trained
from phenolens_training.dataset import Dataset, Example, layer_path
from phenolens_training.designs import Design
from phenolens_training.fitting import choose_device, fit
from phenolens_training.optimisers import orthogonalise
from phenolens_training.params import EvaluateParams, TrainParams
from phenolens_training.recipes import make_recipe
from phenolens_training.scoring import score_mask, score_points, summarise
from phenolens_training.stages.evaluate import judge

SIZE = (96, 64)


def make_dataset(folder, task, *, uv=False):
    """Eight pictures of a red square and, in all but the first two, a green one to its right."""
    random = np.random.default_rng(0)
    dataset = Dataset(task=task, names=("left_eye", "right_eye"), has_uv=uv)
    for index in range(8):
        x, y = random.integers((15, 15), (40, 50)).tolist()
        points = [(x, y), (x + 36, y) if index > 1 else None]
        mask = np.zeros(SIZE[::-1], np.uint8)
        for label, (x, y) in enumerate(filter(None, points), 1):
            mask[y - 10 : y + 11, x - 10 : x + 11] = label
        picture = np.uint8([(20, 20, 20), (220, 30, 30), (30, 220, 30)])[mask]
        for layer, pixels in {"picture": picture, "uv": picture, "mask": mask}.items():
            Image.fromarray(pixels).save(layer_path(folder, str(index), layer))
        dataset.examples.append(
            Example(
                key=str(index), name=str(index), size=SIZE, specimen=str(index // 2), points=points
            )
        )
    dataset.save(folder)
    return dataset


def train_and_export(tmp_path, architecture, task, steps):
    """Give the fit, its dataset, and the exported graph's error."""
    dataset = make_dataset(tmp_path, task, uv=architecture == "deeplabv3plus")
    params = TrainParams(
        architecture=architecture,
        steps=steps,
        input_size=SIZE,
        augment=False,
        backbone="microsoft/resnet-18",
        learning_rate=0.002,
        device="cpu",
    )
    fitted = fit(dataset, dataset.examples, params)
    model, probe = fitted.recipe.model, {"pictures": dataset.picture(dataset.examples[0])[None]}
    return fitted, dataset, export_graph(model, tmp_path / "g", probe=probe, outputs=model.outputs)


@pytest.mark.parametrize(
    ("architecture", "task"),
    [("deeplabv3plus", "segmentation"), ("hourglass", "pose"), ("cpm", "pose")],
)
def test_each_of_the_papers_networks_steps_and_exports_with_parity(tmp_path, architecture, task):
    *_, export_error = train_and_export(tmp_path, architecture, task, steps=2)
    assert export_error < 1e-4


@pytest.mark.parametrize(
    ("architecture", "task", "steps"),
    [
        pytest.param("deeplabv3plus", "segmentation", 60, marks=pytest.mark.target),
        pytest.param("hourglass", "pose", 150, marks=pytest.mark.target),
        pytest.param("cpm", "pose", 150, marks=pytest.mark.target),
        ("resnet", "pose", 60),
    ],
)
def test_each_network_fits_eight_samples_and_exports_with_parity(
    tmp_path, architecture, task, steps
):
    fitted, dataset, export_error = train_and_export(tmp_path, architecture, task, steps)
    scores = summarise(
        [judge(fitted.recipe, dataset, e, EvaluateParams())[0] for e in dataset.examples], "parts"
    )
    if task == "pose":
        assert (scores["error_px"] < 3, scores["missed"], scores["spurious"]) == (True, 0, 0)
    else:
        assert scores["iou"] > 0.85
    assert export_error < 1e-4


def test_a_seed_decides_the_result(tmp_path):
    dataset = make_dataset(tmp_path, "pose")
    runs = [
        TrainParams(architecture="resnet", steps=3, input_size=SIZE, seed=seed, device="cpu")
        for seed in (1, 1, 2)
    ]
    first, same, other = (fit(dataset, dataset.examples, params).losses for params in runs)
    assert first == same != other


def test_muon_gives_weak_and_strong_directions_about_one_length():
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(20, 6), full_matrices=False)
    result = orthogonalise(left * torch.tensor([50, 20, 10, 5, 2, 1]) @ right)
    lengths = (left.T @ result @ right.T).diag()
    assert torch.allclose(left * lengths @ right, result, atol=1e-4)
    assert 0.6 < lengths.min() < lengths.max() < 1.3


def test_a_large_set_is_seen_whole(tmp_path):
    recipe = make_recipe(make_dataset(tmp_path, "pose"), TrainParams(), photos=5000)
    assert recipe.steps * recipe.batches.usual_size >= 5000


@pytest.mark.parametrize(
    ("version", "task", "design"),
    [
        (1, "segmentation", Design((512, 352), stages=3, patches=360, blocks=12)),
        (1, "pose", Design((608, 384), stages=3, patches=220, blocks=12)),
        (2, "pose", Design((96, 96), stages=1, patches=30, blocks=4)),
    ],
)
def test_saved_weights_open_with_their_own_design(tmp_path, version, task, design):
    dataset, path = make_dataset(tmp_path, task), tmp_path / "weights.pt"
    saved = make_recipe(dataset, TrainParams(), 8, design)
    if version == 1:
        torch.save(saved.model.state_dict(), path)
    else:
        save_trained(saved, path)
    opened = load_trained(path, dataset, TrainParams())
    assert opened.design == design
    torch.testing.assert_close(opened.model.state_dict(), saved.model.state_dict())


def test_weights_from_a_later_version_are_refused(tmp_path):
    torch.save({"format_version": 3}, tmp_path / "weights.pt")
    with pytest.raises(ModelError, match="Upgrade"):
        load_trained(tmp_path / "weights.pt", make_dataset(tmp_path, "pose"), TrainParams())


def test_the_papers_schedule_restarts_after_doubling_periods(tmp_path):
    recipe = make_recipe(make_dataset(tmp_path, "pose"), TrainParams(architecture="cpm"), photos=40)
    restarts = [step for step in range(recipe.steps) if recipe.schedule(step) == 1]
    assert (recipe.steps, restarts, recipe.input_size) == (150, [0, 10, 30, 70], (494, 328))


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_a_missing_gpu_is_an_error():
    with pytest.raises(ModelError, match="no usable GPU"):
        choose_device("cuda")


def test_a_specimen_stays_on_one_side_of_every_fold(tmp_path):
    dataset = make_dataset(tmp_path, "pose")
    held = [[example.name for example in dataset.split(2, fold)[1]] for fold in (0, 1)]
    assert held == [["0", "1", "4", "5"], ["2", "3", "6", "7"]]


def test_pairs_are_found_by_name_or_given():
    names = ["leftWing", "tail", "rightWing", "eye_L", "eye_R", "leg", "reg"]
    assert mirror_order(names, None) == [2, 1, 0, 4, 3, 5, 6]
    assert mirror_order(names, [("leg", "reg")]) == [0, 1, 2, 3, 4, 6, 5]
    assert mirror_order(["leftwing", "rightwing"], None) == [1, 0]
    with pytest.raises(InputError, match="no 'fin'"):
        mirror_order(names, [("leg", "fin")])


def test_augmentation_moves_points_with_the_picture_and_swaps_them_in_a_mirror(tmp_path):
    dataset = make_dataset(tmp_path, "pose")
    pictures, places = next(
        iter(Batches(dataset, dataset.examples[2:], SIZE, TrainParams(batch_size=40)))
    )
    left_colours = set()
    for picture, (left, right) in zip(pictures, places * torch.tensor(SIZE), strict=True):
        if (left + right).isfinite().all():
            colours = [int(picture[int(y), int(x)].argmax()) for x, y in (left, right)]
            assert (left[0] < right[0], sorted(colours)) == (True, [0, 1])
            left_colours.add(colours[0])
    assert left_colours == {0, 1}


@given(st.integers(300, 5000), st.integers(300, 5000), st.floats(0.3, 0.7), st.floats(0.3, 0.7))
def test_a_peak_is_decoded_to_a_fraction_of_a_cell_in_any_shape_of_photo(width, height, x, y):
    box = Letterbox((width, height), (256, 192))
    point = np.array([(x * width, y * height)])
    column, row = (box.points_in(point)[0] + 0.5) / 4 - 0.5
    rows, columns = np.mgrid[:48, :64]
    heat = np.exp(-((columns - column) ** 2 + (rows - row) ** 2) / 8).astype(np.float32)

    peaks = decode_heatmaps(np.stack([heat, heat]), np.array([0.9, 0.1]), box)

    assert box.points_in(peaks.points)[0] == pytest.approx(box.points_in(point)[0], abs=0.1)
    assert np.isnan(peaks.points[1]).all()


def test_logits_become_a_full_size_mask_without_the_padding():
    logits = np.zeros((3, 40, 40), np.float32)
    logits[0] = 4
    logits[1, 15:25, 10:20] = logits[2, 15:25, 20:30] = logits[1, :5] = 8
    mask = decode_logits(logits, Letterbox((800, 400), (80, 80))).mask
    assert (mask.shape, mask[200, [190, 210, 395, 405, 590, 610]].tolist()) == (
        (400, 800),
        [0, 1, 1, 2, 2, 0],
    )
    assert np.count_nonzero(mask) == pytest.approx(400 * 200, rel=0.02)


def test_mask_scores_by_hand():
    example = Example(key="", name="", size=(5, 1), specimen="")
    score = score_mask(example, np.array([1, 1, 2, 0, 0]), np.array([0, 1, 1, 1, 1]), ["a", "b"])
    assert score.overall == pytest.approx({"iou": 2 / 5, "precision": 2 / 3, "recall": 1 / 2})
    assert (score.parts["a"]["iou"], score.parts["b"]["iou"]) == (1 / 5, 0)


def test_point_scores_by_hand():
    points = [(0, 0), (100, 0), (50, 0), None]
    example = Example(
        key="", name="", size=(200, 200), specimen="", points=points, groups={"view": "side"}
    )
    found = np.array([(3, 4), (100, 9), (np.nan, np.nan), (7, 7)])
    summary = summarise([score_points(example, found, "abcd", EvaluateParams(pck_px=10))], "points")
    expected = {
        "photos": 1,
        "error_px": 7,
        "pck_px": 2 / 3,
        "pck_length": 1 / 3,
        "missed": 1 / 3,
        "spurious": 1,
    }
    assert summary["groups"]["view"]["side"] == pytest.approx(expected, abs=1e-4)
    assert summary["points"]["d"] == {"spurious": 1}
