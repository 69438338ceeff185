"""The components that the bundles' configs name, each as ``custom_components.Name``.

``__init__.pyi`` lists them. Each is imported when it is first used, so that the command's help needs no torch.
"""

import getpass
import os

import lazy_loader

from custom_components.common.errors import InputError
from custom_components.common.version import __version__  # noqa: F401

_component, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name in ("OutputFolder", "Recorder", "CasePipeline", "list_cases"):
        raise InputError("This config is from release 0.3.0. Run it with: cardiac-mr segment IN OUT --bundle FOLDER")
    return _component(name)


try:
    getpass.getuser()
except KeyError, OSError:
    # MONAI asks for it on import, and a container's user may have no name.
    os.environ["USER"] = "user"
