"""The server's own settings."""

from pathlib import Path

from pydantic import PositiveInt, SecretStr

from phenolens.errors import InputError
from phenolens_services.settings import Settings

_SHORTEST_TOKEN = 16


class ServerSettings(Settings):
    """Who may call the server, and how much it takes on."""

    models: tuple[Path, ...] = ()
    token: SecretStr | None = None
    token_required: bool = False
    """Even on loopback. A Bento sets it."""
    max_upload_mb: PositiveInt = 256
    max_queue: PositiveInt = 16
    """Operations that may be uploading, waiting or running at once."""

    def require_token(self, why: str) -> None:
        """Refuse to go on without a token that is hard to guess."""
        if not self.token or len(self.token) < _SHORTEST_TOKEN:
            raise InputError(
                f"{why}. Set PHENOLENS_TOKEN to a secret of at least {_SHORTEST_TOKEN} characters."
            )
