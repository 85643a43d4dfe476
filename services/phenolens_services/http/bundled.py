"""The service as a Bento runs it: with the models beside this package, and only with a token."""

# ruff: noqa: E402

import json
import os
from pathlib import Path

_ROOT = Path(__file__).parents[2]
os.environ |= {
    "PHENOLENS_MODELS": json.dumps(sorted(map(str, _ROOT.glob("trained/*")))),
    "PHENOLENS_PRETRAINED": str(_ROOT),
    "PHENOLENS_TOKEN_REQUIRED": "true",
    "PYTHONPATH": str(_ROOT),  # for the decoders, which are processes of their own
}

from phenolens_services.http.service import Phenolens

__all__ = ["Phenolens"]
