"""Measuring on a running server. Photos are also decoded here, small, for their overlays."""

from collections.abc import Generator, Sequence
from pathlib import Path

import httpx

from phenolens import contract
from phenolens.contract import Upload
from phenolens.errors import InputError, PhenolensError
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
        self._prompt = Remote(url, timeout_s=_TIMEOUT_S, retries=4)  # a wrong URL shows at once
        self._patient = Remote(url, timeout_s=_TIMEOUT_S, retries=_PATIENT)
        self._decoders = DecoderPool(usable_cores())
        self._max_megapixels = Settings.from_environment().max_megapixels
        self.place = f"server {httpx.URL(url).copy_with(username=None, password=None)}"

    def plan(self, options: Options) -> Plan:
        return self._prompt.run(contract.PLAN, {}, options)

    def measure(self, jobs: Sequence[Job], order: Order) -> Generator[Finished]:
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
            result = self._patient.run(contract.MEASURE, sent, options)
        except PhenolensError as error:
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
        for part in (self._prompt, self._patient, self._decoders):
            part.close()
