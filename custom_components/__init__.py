"""The components that the bundles' configs name, each as ``custom_components.Name``.

``__init__.pyi`` lists them. Each is imported when it is first used, so that the command's help needs no torch.
"""

import getpass
import os

import lazy_loader

from custom_components.common.version import __version__  # noqa: F401

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

try:
    getpass.getuser()
except (KeyError, OSError):
    # MONAI asks for it on import, and a container's user may have no name.
    os.environ["USER"] = "user"
