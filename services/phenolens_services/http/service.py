"""The BentoML service, which adds health checks, metrics, API docs and supervision.

BentoML imports this module by name, so it reads the environment at import.
"""

# ruff: noqa: E402

from phenolens_services.settings import disable_usage_reports

disable_usage_reports()

import os
import sys
import threading
import time
from contextlib import closing

import bentoml

from phenolens.contract import API_PREFIX
from phenolens.errors import PhenolensError
from phenolens_services.http.guard import Guard
from phenolens_services.http.routes import create_app
from phenolens_services.http.settings import ServerSettings
from phenolens_services.operations.workbench import Workbench
from phenolens_services.runtime.cpu import use_one_blas_thread

# BentoML's timeout would answer in its own format and leave the work running; the queue's limit
# and the decoders' deadline bound a request instead.
_AN_HOUR = 3600
_SETTINGS = ServerSettings.from_environment()


def _end_with_supervisor() -> None:
    """Exit if the supervisor is killed. Otherwise this worker would keep its port for ever."""
    supervisor = os.getppid()
    while os.getppid() == supervisor:
        time.sleep(0.05)
    os._exit(1)


@bentoml.service(name="phenolens", workers=1, traffic={"timeout": _AN_HOUR})
@bentoml.asgi_app(create_app(lambda: bentoml.get_current_service().workbench), path=API_PREFIX)
class Phenolens:
    """Turns photos of organisms into measurements."""

    @bentoml.on_deployment  # type: ignore[untyped-decorator]
    @staticmethod
    def check() -> None:
        """Stop with a message here, and not in a worker that would be restarted for ever."""
        try:
            if _SETTINGS.token_required:
                _SETTINGS.require_token("This server needs a token")
            with closing(Workbench(_SETTINGS.models)) as workbench:
                workbench.models()
        except PhenolensError as error:
            sys.exit(f"Error: {error}")

    def __init__(self) -> None:
        threading.Thread(target=_end_with_supervisor, daemon=True).start()
        use_one_blas_thread()
        self.workbench = Workbench(_SETTINGS.models)
        self.workbench.loaded.warm_up()


Phenolens.add_asgi_middleware(Guard, settings=_SETTINGS)  # type: ignore[attr-defined]
