"""The blocking client."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

import httpx

from phenolens import contract, uploads
from phenolens._local import ModelFolders, open_local_backend
from phenolens.camouflage import Camouflage, CamouflageOptions
from phenolens.concurrency import map_bounded
from phenolens.contract import Backend
from phenolens.embedding import Embedding
from phenolens.errors import InputError
from phenolens.hsi import CubeView, HsiOptions, Recalibration, RecalibrationOptions
from phenolens.measurement import Measurement
from phenolens.options import Options
from phenolens.plan import Plan
from phenolens.remote import Remote
from phenolens.results import ModelInfo, Pose, Segmentation
from phenolens.saliency import Saliency, SaliencyOptions
from phenolens.texture import TextureDistance, TextureOptions
from phenolens.uploads import FileSource, ImageSource, PhotoSource, photo_files
from phenolens.vision import SpectraColours, SpectraOptions

T = TypeVar("T")


class Client:
    """Runs operations on the server at `url`, or in this process if there is no URL.

    A photo is a path, the bytes of a file, or a uint8 or uint16 array of sRGB pixels
    (height x width, with 1, 3 or 4 channels), or a `Pair` of these. A client may be shared
    between threads.

    Args:
        url: The server, such as `http://127.0.0.1:3000`.
        models: With no URL, the folders of trained models to load.
        token: The bearer token; by default `PHENOLENS_TOKEN` from the environment.
        timeout_s: How long to wait for one answer.
        retries: How often to try again after a full queue or a lost connection.
        transport: An httpx transport, for a private certificate authority or a test.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        models: ModelFolders = (),
        token: str | None = None,
        timeout_s: float = 300,
        retries: int = 6,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._backend: Backend
        if local := open_local_backend(url, models):
            self._backend = local
        else:
            self._backend = Remote(
                str(url), token=token, timeout_s=timeout_s, retries=retries, transport=transport
            )

    def segment(self, photo: PhotoSource, options: Options | None = None) -> Segmentation:
        """Find the specimen."""
        return self._backend.run(contract.SEGMENT, photo_files(photo), options or Options())

    def landmarks(self, photo: PhotoSource, options: Options | None = None) -> Pose:
        """Place the landmarks of a pose model."""
        return self._backend.run(contract.LANDMARKS, photo_files(photo), options or Options())

    def embed(self, photo: PhotoSource, options: Options | None = None) -> Embedding:
        """Place the specimen in the phenotype space of an embedding model, or a pretrained one."""
        return self._backend.run(contract.EMBED, photo_files(photo), options or Options())

    def measure(self, photo: PhotoSource, options: Options | None = None) -> Measurement:
        """Find the specimen and measure it."""
        return self._backend.run(contract.MEASURE, photo_files(photo), options or Options())

    def plan(self, options: Options | None = None) -> Plan:
        """Say which models, engines and machine `measure` would use."""
        return self._backend.run(contract.PLAN, {}, options or Options())

    def spectra(
        self, files: FileSource | Iterable[FileSource], options: SpectraOptions | None = None
    ) -> SpectraColours:
        """Give the colours of reflectance spectra to an eye, and the distances between them."""
        return self._backend.run(
            contract.SPECTRA, uploads.spectra_files(files), options or SpectraOptions()
        )

    def saliency(
        self,
        scene: PhotoSource,
        options: SaliencyOptions | None = None,
        *,
        target: ImageSource | None = None,
    ) -> Saliency:
        """Map where a scene draws attention, and how much of it a target draws."""
        files = uploads.scene_files(scene, target)
        return self._backend.run(contract.SALIENCY, files, options or SaliencyOptions())

    def camouflage(
        self,
        scene: PhotoSource,
        options: CamouflageOptions | None = None,
        *,
        target: ImageSource | None = None,
    ) -> Camouflage:
        """Measure a scene's clutter, and how a target's outline and pattern meet it."""
        files = uploads.scene_files(scene, target)
        return self._backend.run(contract.CAMOUFLAGE, files, options or CamouflageOptions())

    def texture(
        self,
        scene: PhotoSource,
        options: TextureOptions | None = None,
        *,
        target: ImageSource | None = None,
    ) -> TextureDistance:
        """Map how unlike one patch each part of a scene is."""
        files = uploads.scene_files(scene, target)
        return self._backend.run(contract.TEXTURE, files, options or TextureOptions())

    def hsi(
        self,
        cube: ImageSource,
        options: HsiOptions | None = None,
        *,
        target: ImageSource | None = None,
        white: ImageSource | None = None,
        dark: ImageSource | None = None,
        good_pixels: ImageSource | None = None,
    ) -> CubeView:
        """See a cube through some eyes. A path brings its header, data file or bands with it."""
        files = uploads.hsi_files(cube, target, white, dark, good_pixels)
        return self._backend.run(contract.HSI, files, options or HsiOptions())

    def recalibrate(
        self,
        charts: Iterable[ImageSource],
        reference: FileSource,
        options: RecalibrationOptions | None = None,
        *,
        dark: ImageSource | None = None,
    ) -> Recalibration:
        """Fit a camera's cross-talk to its cubes of a chart whose patches' spectra are known."""
        options = options or RecalibrationOptions()
        files, options = uploads.recalibration_request(charts, reference, dark, options)
        return self._backend.run(contract.RECALIBRATE, files, options)

    def models(self) -> list[ModelInfo]:
        """List the models that answer this client."""
        return self._backend.models()

    def map(
        self,
        call: Callable[[PhotoSource, Options | None], T],
        photos: Iterable[PhotoSource],
        options: Options | None = None,
        *,
        concurrency: int = 4,
    ) -> Iterator[T | InputError]:
        """Run `call`, such as `client.measure`, on each photo, and yield results in order.

        At most `concurrency` photos are held at once. A bad photo yields its `InputError`
        in place of a result; any other error is raised, since it would recur for each photo.
        """

        def attempt(photo: PhotoSource) -> T | InputError:
            try:
                return call(photo, options)
            except InputError as error:
                return error

        with ThreadPoolExecutor(concurrency) as pool:
            yield from map_bounded(pool, attempt, photos, concurrency)

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
