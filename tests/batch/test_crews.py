"""A server and a cluster give what this machine gives, whatever happens to them on the way."""

import json
import os
import shutil
import signal
import subprocess
import sysconfig
from contextlib import closing

import numpy as np
import psutil
import pytest

from phenolens import InputError, ModelError, OutputError, UnreachableError
from phenolens.contract import PHOTO
from phenolens.remote import Remote
from phenolens_services.batch.crews import cluster, hire
from phenolens_services.batch.jobs import plan_jobs
from phenolens_services.batch.output import OutputFolder
from phenolens_services.batch.runner import measure_collection
from phenolens_services.batch.study import Study
from phenolens_services.batch.work import Order
from phenolens_services.io.corrections import Correction
from phenolens_services.io.hashing import hash_file
from phenolens_services.io.photos import list_photos
from tests.colour import bench
from tests.manual import ROOT
from tests.support import (
    COMMAND,
    blob,
    dask_cluster,
    encode,
    free_port,
    read_rows,
    results_in,
    rows_so_far,
    server_process,
    serving,
    wait_until,
    write_blobs,
)

THRESHOLD = Study(method="threshold")
# Each worker notes its process when it loads its models, and dies on a photo of this name.
WATCHED_WORKERS = """
import os
from phenolens_services.batch.crews import local

def examine(crew, photo, *rest, examine=local.LocalCrew.examine):
    with open(os.environ["WORKER_LOG"], "a") as log:
        print(os.getpid(), id(crew), photo.name, file=log)
    return os.abort() if photo.name == "010 deadly.jpg" else examine(crew, photo, *rest)

local.LocalCrew.examine = examine
"""


def measure(photos, out, study=THRESHOLD, **where):
    with closing(hire((), **where)) as crew:
        return measure_collection(photos, out, crew, study)


def measuring(photos, out, *where):
    command = [*COMMAND, "measure", photos, "-o", out, "--method", "threshold", *where]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def correct(photos, out, name):
    mask = np.zeros((200, 300), np.uint8)
    mask[20:30, 40:60] = 1
    correction = Correction(
        photo_sha256=hash_file(photos / name),
        orientation="exif",
        turn=1,
        size=(300, 200),
        edited=True,
        points={"tip": (41.5, 22), "lost": None},
    )
    store = OutputFolder(out).corrections
    store.save(name, correction.with_mask(mask, ("specimen",)), replaces="")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = write_blobs(tmp_path_factory.mktemp("crews") / "photos", 40)
    (folder / "cut.png").write_bytes(encode(blob())[:200])
    shutil.copy(folder / "001.jpg", folder / 'é "quoted"\n.jpg')
    return folder


@pytest.fixture(scope="module")
def expected(photos):
    measure(photos, photos.with_name("here"))
    return results_in(photos.with_name("here"))


def test_a_server_may_restart_and_takes_corrections_and_pairs(photos, expected, tmp_path):
    out, port = tmp_path / "out", free_port()
    with server_process(port=port) as (server, url), measuring(photos, out, "--server", url) as run:
        wait_until(lambda: rows_so_far(out) >= 3, run)
        (worker,) = psutil.Process(server.pid).children()
        server.kill()
        wait_until(lambda: not worker.is_running() or worker.status() == "zombie", run)
        assert rows_so_far(out) < 42
        with serving(port=port):
            assert run.wait() == 3
            assert results_in(out) == expected
            assert json.loads((out / "run.json").read_bytes())["place"] == f"server {url}"

            correct(photos, out, "000.jpg")
            assert measure(photos, out, server=url).reused == 40
            assert read_rows(out / "measurements.csv")[0]["area_px"] == "200"
            assert read_rows(out / "landmarks.csv")[0]["x"] == "41.5"

            (pairs := tmp_path / "pairs").mkdir()
            for name, content in zip(("vis", "uv"), bench.raw_pair(bench.scene()), strict=True):
                (pairs / f"a_{name}.dng").write_bytes(content)
            study = Study(**dict(bench.options()), pairs={})
            measure(pairs, tmp_path / "there", study, server=url)
    measure(pairs, tmp_path / "here", study)
    assert results_in(tmp_path / "there") == results_in(tmp_path / "here")
    assert read_rows(tmp_path / "there/measurements.csv")[0]["calibration"] == "raw"


def test_results_of_other_models_never_join_a_run(photos, tmp_path, monkeypatch):
    with closing(hire(())) as crew:
        plan = crew.plan(THRESHOLD)
        other = plan.provenance.model_copy(update={"algorithm": 0})
        monkeypatch.setattr(crew, "plan", lambda _: plan.model_copy(update={"provenance": other}))
        with pytest.raises(ModelError, match="other models"):
            measure_collection(photos, tmp_path, crew, THRESHOLD)
    assert rows_so_far(tmp_path) == 0


def test_a_server_lost_to_one_photo_costs_one_row_and_a_changed_one_stops_the_run(
    photos, tmp_path, monkeypatch
):
    def answer(_remote, operation, files, options):
        if redeployed and (files or sent):
            sent.append("refused")
            raise InputError("models: masks is not loaded.")
        if files and files[PHOTO][0].name == "003.jpg":
            sent.append("deadly")
            raise UnreachableError("reset")
        return here.workbench.run(operation, files, options)

    monkeypatch.setattr(Remote, "run", answer)
    with closing(hire(())) as here:
        redeployed, sent = False, []
        record = measure(photos, tmp_path / "a", server="http://127.0.0.1:9")
        assert (record.statuses["failed"], sent) == (2, ["deadly"] * 3)  # one is cut short
        redeployed, sent = True, []
        with pytest.raises(ModelError, match="changed during the run"):
            measure(photos, tmp_path / "b", server="http://127.0.0.1:9")


def test_no_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_S", 0.2)
    with pytest.raises(UnreachableError, match="No Dask scheduler"):
        hire((), scheduler=f"127.0.0.1:{free_port()}")


class TestCluster:
    @pytest.fixture(scope="class")
    @staticmethod
    def log(tmp_path_factory):
        return tmp_path_factory.mktemp("workers") / "log"

    @pytest.fixture(scope="class")
    @staticmethod
    def address(log):
        (script := log.with_name("watched.py")).write_text(WATCHED_WORKERS)
        preload = {"DASK_DISTRIBUTED__WORKER__PRELOAD": repr([str(script)])}
        with dask_cluster(2, WORKER_LOG=str(log), **preload) as address:
            yield address

    def test_a_killed_worker_loses_and_repeats_no_row(
        self, address, log, photos, expected, tmp_path
    ):
        with measuring(photos, tmp_path, "--scheduler", address) as run:
            wait_until(lambda: rows_so_far(tmp_path) >= 3, run)
            os.kill(int(log.read_text().split()[0]), signal.SIGKILL)
            assert rows_so_far(tmp_path) < 42
            assert run.wait() == 3
        assert results_in(tmp_path) == expected
        loaded = {
            tuple(line.split()[:2]) for line in log.read_text().splitlines() if line[0] != "."
        }
        assert len(loaded) == len(dict(loaded)) > 1  # once in each process

    def test_a_photo_that_kills_its_worker_is_one_failed_row(self, address, log, tmp_path):
        photos = write_blobs(tmp_path / "photos", 14)
        shutil.copy(photos / "000.jpg", photos / "010 deadly.jpg")
        record = measure(photos, tmp_path / "out", scheduler=address)
        assert record.statuses == {"ok": 14, "flagged": 0, "failed": 1}
        failed = read_rows(tmp_path / "out/measurements.csv")[10]
        assert (failed["file"], "killed a worker" in failed["message"]) == ("010 deadly.jpg", True)
        assert log.read_text().count("deadly") == 2

    def test_storage_that_a_worker_cannot_see_stops_the_run(self, address, photos, tmp_path):
        with closing(hire((), scheduler=address)) as crew:
            order = Order(OutputFolder(tmp_path), THRESHOLD, crew.plan(THRESHOLD).provenance)
            jobs = plan_jobs(list_photos(photos).photos, None)
            finished = crew.measure(jobs, order)
            next(finished)
            order.folder.scratch.rename(tmp_path / "elsewhere")
            with pytest.raises(OutputError, match="Every worker needs it"):
                list(finished)


def test_a_cluster_that_goes_away_stops_the_run(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_CHECK_S", 0.02)
    order = Order(OutputFolder(tmp_path), THRESHOLD, hire(()).plan(THRESHOLD).provenance)
    jobs = plan_jobs(list_photos(photos).photos, None)
    with dask_cluster(0) as address, closing(hire((), scheduler=address)) as crew:
        with pytest.raises(UnreachableError, match="workers have gone"):
            list(crew.measure(jobs, order))
        crew._client.shutdown()
        with pytest.raises(UnreachableError, match="scheduler has gone"):
            list(crew.measure(jobs, order))


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_the_slurm_script_measures_over_tls(photos, expected, tmp_path):
    (srun := tmp_path / "srun").write_text('#!/bin/sh\nshift\nexec "$@"\n')
    srun.chmod(0o755)
    job = {
        "PATH": os.pathsep.join([str(tmp_path), sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "SLURMD_NODENAME": "127.0.0.1",
        "SLURM_CPUS_PER_TASK": "1",
        "DASK_PORT": str(free_port()),
    }
    script = ["bash", ROOT / "docs/examples/slurm.sh", photos, "-o", "out", "--method", "threshold"]
    assert subprocess.run(script, cwd=tmp_path, env=os.environ | job, timeout=300).returncode == 3
    assert results_in(tmp_path / "out") == expected
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "srun"]
