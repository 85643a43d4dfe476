"""Starting the server."""

import ipaddress
import json
import os
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

from phenolens.errors import InputError
from phenolens_services.http.guard import is_loopback
from phenolens_services.http.settings import ServerSettings
from phenolens_services.settings import disable_usage_reports


def serve(*, host: str, port: int, models: Sequence[Path]) -> None:
    """Serve until interrupted. Any address but loopback needs a token."""
    settings = ServerSettings.from_environment()
    host = "127.0.0.1" if host == "localhost" else host
    if not is_loopback(host):
        settings.require_token(f"With --host {host}, other machines could reach the server")
    _check_address(host, port)
    folders = [folder.resolve() for folder in models or settings.models]
    os.environ["PHENOLENS_MODELS"] = json.dumps(list(map(str, folders)))

    disable_usage_reports()
    home = settings.cache / "bentoml"
    home.mkdir(parents=True, exist_ok=True)
    os.environ["BENTOML_HOME"] = str(home)
    service = "phenolens_services.http.service:Phenolens"
    arguments = ["serve", service, "--host", host, "--port", str(port), "--working-dir", str(home)]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "bentoml", *arguments])


def _check_address(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ipaddress.ip_address(host).version == 6 else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port} ({error}). Choose another --host or --port."
        ) from None
