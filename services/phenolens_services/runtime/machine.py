"""What this machine is, for the record of a run."""

import platform
from importlib.metadata import version

from phenolens.plan import Machine
from phenolens_services.runtime.cpu import usable_cores

_LIBRARIES = ("numpy", "onnxruntime", "opencv-python-headless", "openvino", "rawpy", "simplejpeg")


def describe_machine() -> Machine:
    """Describe this machine."""
    return Machine(
        system=platform.system(),
        processor=platform.machine(),
        cores=usable_cores(),
        python=platform.python_version(),
        libraries={name: version(name) for name in _LIBRARIES},
    )
