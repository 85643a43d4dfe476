"""A folder for one command's results, in which only that command's earlier files are replaced."""

import json
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from phenolens.errors import OutputError
from phenolens_services.io.atomic import write_atomically
from phenolens_services.io.photos.folders import OWN_FOLDER


class CommandOutput:
    """Writes files, and keeps a ledger of them. Safe to share between threads."""

    def __init__(self, root: Path, command: str) -> None:
        self.root = root
        self._ledger = root / OWN_FOLDER / f"wrote-{command}"
        self._entering = threading.Lock()

    @contextmanager
    def claimed(self, inputs: Iterable[Path], names: Iterable[str]) -> Iterator[None]:
        """Hold the folder, and clear the command's earlier results, if `names` are then free."""
        try:
            self._ledger.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._ledger.with_suffix(".lock"), blocking=False):
                earlier = self._earlier()
                for path in inputs:
                    if path.resolve() in earlier:
                        raise OutputError(
                            f"{path}: results would replace it. Choose another output folder."
                        )
                for name in names:
                    if (self.root / name).resolve() not in earlier:
                        self._require_free(name)
                self._clear(earlier)
                yield
        except Timeout:
            raise OutputError(
                f"{self.root}: another run is writing there. Wait for it, or choose another folder."
            ) from None
        except OSError as error:
            raise OutputError(
                f"{self.root}: cannot write the results ({error}). Free some space, check "
                "permissions and close the table if it is open."
            ) from error

    def write_all(self, inputs: Iterable[Path], files: Mapping[str, bytes | str]) -> None:
        """Claim the folder, and write these files."""
        with self.claimed(inputs, files):
            for name, content in files.items():
                self.write(name, content)

    def reserve(self, name: str) -> Path:
        """Give the path of a new file, once it is in the ledger."""
        self._require_free(name)
        with self._entering, self._ledger.open("a", encoding="utf-8") as ledger:
            ledger.write(json.dumps(name) + "\n")
        return self.root / name

    def write(self, name: str, content: bytes | str) -> None:
        write_atomically(self.reserve(name), content)

    def _require_free(self, name: str) -> None:
        if os.path.lexists(self.root / name):
            raise OutputError(
                f"{self.root / name}: this command did not write it. Choose another output folder."
            )

    def _earlier(self) -> set[Path]:
        root, paths = self.root.resolve(), set()
        for line in self._ledger.read_bytes().splitlines() if self._ledger.exists() else ():
            with suppress(ValueError, TypeError):  # a killed run may have left half a line
                paths.add(root / json.loads(line))
        # What a link or a `..` leads to was not written here.
        return {path for path in paths if path == path.resolve() and root in path.parents}

    def _clear(self, earlier: set[Path]) -> None:
        root = self.root.resolve()
        for path in earlier:
            path.unlink(missing_ok=True)
            with suppress(OSError):  # a folder that holds something else stays
                for folder in path.relative_to(root).parents[:-1]:
                    (root / folder).rmdir()
        self._ledger.unlink(missing_ok=True)
