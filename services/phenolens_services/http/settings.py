"""The server's own settings."""

from pathlib import Path

from pydantic import PositiveInt, SecretStr

from phenolens_services.settings import Settings


class ServerSettings(Settings):
    """Who may call the server, and how much it takes on."""

    models: tuple[Path, ...] = ()
    token: SecretStr | None = None
    max_upload_mb: PositiveInt = 256
    max_queue: PositiveInt = 16
    """Operations that may be uploading, waiting or running at once."""
