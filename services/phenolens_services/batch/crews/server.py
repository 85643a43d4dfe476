"""Measuring on a running server. Photos are also decoded here, small, for their overlays."""

import threading
import time
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path

import httpx

from phenolens import contract
from phenolens.contract import Files, Operation, ResultT, Upload
from phenolens.errors import (
    BusyError,
    InputError,
    ModelError,
    PhenolensError,
    PhotoError,
    UnreachableError,
)
from phenolens.measurement import Measurement
from phenolens.options import Options
from phenolens.plan import Plan
from phenolens.remote import Remote
from phenolens_services.batch.jobs import Job
from phenolens_services.batch.work import Finished, Order, measure_in_threads
from phenolens_services.io.overlay import LONG_SIDE
from phenolens_services.io.photos import Photo, ReadOptions
from phenolens_services.io.photos.isolation import DecoderPool
from phenolens_services.operations.corrected import NOTHING, Given
from phenolens_services.runtime.cpu import usable_cores
from phenolens_services.settings import Settings

_AT_ONCE = 8  # one GPU batch, and half of a server's queue
_TIMEOUT_S = 600
_PATIENT = 24  # retries: about three minutes, in which a server can restart


class ServerCrew:
    """A `Crew`, and the `Instrument` that it uses."""

    model_folders: tuple[Path, ...] = ()

    def __init__(self, url: str) -> None:
        self._once = Remote(url, timeout_s=_TIMEOUT_S, retries=0)
        self._patient = Remote(url, timeout_s=_TIMEOUT_S, retries=_PATIENT)
        self._one_suspect = threading.Lock()
        self._gone: UnreachableError | None = None
        self._decoders = DecoderPool(usable_cores())
        self._max_megapixels = Settings.from_environment().max_megapixels
        self.place = f"server {httpx.URL(url).copy_with(username=None, password=None)}"

    def plan(self, options: Options) -> Plan:
        return self._ask(contract.PLAN, {}, options)  # so that a wrong URL shows at once

    def measure(self, jobs: Sequence[Job], order: Order) -> Generator[Finished]:
        self._gone = None
        return measure_in_threads(jobs, order, self, _AT_ONCE)

    def read(self, files: Sequence[Upload], options: Options) -> Photo:
        how = ReadOptions(
            long_side=LONG_SIDE,
            orientation=options.orientation,
            max_megapixels=self._max_megapixels,
        )
        return self._decoders.read(files[0], how)

    def examine(
        self, _photo: Photo, files: Sequence[Upload], options: Options, given: Given
    ) -> Measurement:
        corrections = [] if given is NOTHING else [given.as_upload()]
        sent = {contract.PHOTO: files[:1], contract.UV: files[1:], contract.GIVEN: corrections}
        try:
            result = self._measure(sent, options)
        except PhenolensError as error:
            if error.code == InputError.code:
                self._await_server(options)  # the fault may be in its models, and not the photo
            if error.code != PhenolensError.code:
                raise
            raise InputError(str(error)) from error  # it failed on this photo alone
        # A form escapes some characters of a name.
        named = {
            field: getattr(result, field).model_copy(update={"name": file.name})
            for field, file in zip(("photo", "uv_photo"), files, strict=False)
        }
        return result.model_copy(update=named)

    def close(self) -> None:
        for part in (self._once, self._patient, self._decoders):
            part.close()

    def _measure(self, files: Files, options: Options) -> Measurement:
        """After a loss, photos go again one at a time, in case one of them was its cause."""
        with suppress(UnreachableError):
            return self._ask(contract.MEASURE, files, options)
        with self._one_suspect:
            for _ in range(2):
                self._await_server(options)
                with suppress(UnreachableError):
                    return self._ask(contract.MEASURE, files, options)
        raise PhotoError("the server was lost three times on this photo. Give it more memory.")

    def _ask(self, operation: Operation[ResultT], files: Files, options: Options) -> ResultT:
        while True:
            with suppress(BusyError):
                return self._once.run(operation, files, options)
            time.sleep(1)

    def _await_server(self, options: Options) -> None:
        if self._gone:  # or each photo that is under way would wait in turn
            raise self._gone
        try:
            self._patient.run(contract.PLAN, {}, options)
        except InputError as error:
            raise ModelError(f"The server has changed during the run. {error}") from None
        except UnreachableError as error:
            self._gone = error
            raise
