"""Each fault ends in a clear message or a clean resume, and a rerun matches an undisturbed run."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

import phenolens
import phenolens_cli
import phenolens_services
from phenolens import ModelError
from phenolens_services.batch import table
from phenolens_services.batch.crews.local import LocalCrew
from phenolens_services.batch.runner import measure_collection
from phenolens_services.batch.study import Study
from phenolens_services.export import pretrained
from phenolens_services.settings import Settings
from tests.support import (
    COMMAND,
    read_mask,
    read_rows,
    results_in,
    rows_so_far,
    started,
    wait_until,
    write_blobs,
)

COUNT = 60
THRESHOLD = Study(method="threshold")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_blobs(tmp_path_factory.mktemp("faults") / "photos", COUNT)


@pytest.fixture(scope="module")
def resume(photos):
    """Finish a run, check it against an undisturbed one, and say how many photos were reused."""
    with closing(LocalCrew()) as crew:
        measure_collection(photos, clean := photos.with_name("clean"), crew, THRESHOLD)

        def resume(out):
            reused = measure_collection(photos, out, crew, THRESHOLD).reused
            assert results_in(out) == results_in(clean)
            assert not list(out.rglob("*.part"))
            return reused

        yield resume


def command(photos, out):
    return [*COMMAND, "measure", photos, "-o", out, "--method", "threshold"]


def assert_whole(out):
    assert all(row["models"] is not None for row in read_rows(out / "measurements.csv"))
    assert all(read_mask(path).any() for path in out.glob("masks/*.png"))


def test_a_run_killed_at_random_moments_resumes(photos, resume, tmp_path):
    draws = random.Random(0)
    for least in (1, 12, 25):
        with started(command(photos, tmp_path)) as run:
            wait_until(lambda least=least: rows_so_far(tmp_path) >= least, run)
            time.sleep(draws.uniform(0, 0.03))
            run.kill()
        assert_whole(tmp_path)
    (tmp_path / f"masks/.{'0' * 32}.part").write_bytes(b"half")
    assert 25 <= resume(tmp_path) < COUNT


@pytest.mark.parametrize("room", [300, 200_000])
def test_a_full_disk_stops_the_run_and_keeps_what_was_done(photos, resume, tmp_path, room):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    run = subprocess.run(command(photos, tmp_path), preexec_fn=fill, capture_output=True, text=True)
    assert (run.returncode, "Free some space" in run.stderr) == (1, True), run.stderr
    assert "Traceback" not in run.stderr
    assert not (tmp_path / "report.html").exists()
    done = rows_so_far(tmp_path)
    assert resume(tmp_path) == done < COUNT
    assert bool(done) == (room > 300)


def test_a_row_that_does_not_fit_is_taken_back(tmp_path):
    path, limits = tmp_path / "table.csv", resource.getrlimit(resource.RLIMIT_FSIZE)
    with table.appending(path, ["file", "area_px"]) as append:
        append({"file": "a", "area_px": 1234})
        resource.setrlimit(resource.RLIMIT_FSIZE, (12, limits[1]))
        try:
            with pytest.raises(OSError, match="No space"):
                append({"file": "b", "area_px": 1234})
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == b"a,1234\r\n"


def test_a_second_run_leaves_the_first_alone(photos, resume, tmp_path):
    with started(command(photos, tmp_path)) as first:
        wait_until(lambda: rows_so_far(tmp_path) >= 1, first)
        first.send_signal(signal.SIGSTOP)
        with pytest.raises(phenolens.OutputError, match="another run"):
            resume(tmp_path)
        first.send_signal(signal.SIGCONT)
        assert first.wait() == 0
    assert resume(tmp_path) == COUNT


def test_a_damaged_journal_says_what_to_do(resume, tmp_path):
    resume(tmp_path)
    (journal := tmp_path / ".phenolens/journal.sqlite").write_bytes(b"junk" * 1000)
    with pytest.raises(phenolens.OutputError, match="Delete it"):
        resume(tmp_path)
    journal.unlink()
    assert resume(tmp_path) == 0


def test_a_read_only_install_and_home_measure(photos, resume, tmp_path):
    site = tmp_path / "site"
    for package in (phenolens, phenolens_cli, phenolens_services):
        shutil.copytree(Path(package.__file__).parent, site / package.__name__)
    subprocess.run(["chmod", "-R", "a-w", site], check=True)
    as_user = ["setpriv", "--bounding-set", "-dac_override"] if os.getuid() == 0 else []
    assert subprocess.run([*as_user, "touch", site / "x"], capture_output=True).returncode
    environment = os.environ | {"PYTHONPATH": site, "HOME": site, "XDG_CACHE_HOME": site}
    subprocess.run([*as_user, *command(photos, tmp_path / "out")], env=environment, check=True)
    assert resume(tmp_path / "out") == COUNT


def test_an_unwritable_cache_says_what_to_do(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ModelError, match="Set PHENOLENS_CACHE"):
        pretrained.fetch_pretrained(tmp_path / "file/cache")


def test_a_damaged_pretrained_model_is_made_again(tmp_path):
    whole = pretrained.fetch_texture(Settings().cache)
    copy = shutil.copytree(whole.folder, pretrained.folder_of(pretrained.TEXTURE, tmp_path))
    os.truncate(copy / "model.onnx", 1000)
    assert pretrained.fetch_texture(tmp_path).version == whole.version
