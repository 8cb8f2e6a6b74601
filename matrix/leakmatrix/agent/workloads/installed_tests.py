"""Finds tests that came with an installed package. The host has no copy of them, so this file stands in for them."""

import os

from ..channel import Refusal


def locate(module):
    # type: (str) -> tuple[str, str]
    """The folder that it is installed in, and its file or folder. Test folders are often not packages."""
    top, below = module.split(".")[0], module.split(".")[1:]
    try:
        package = __import__(top)
    except ImportError as error:
        raise Refusal("missing_api", "%s is no file or folder, and cannot be imported: %s" % (module, error))
    for folder in getattr(package, "__path__", None) or [os.path.splitext(getattr(package, "__file__", ""))[0]]:
        path = os.path.join(folder, *below)
        for found in filter(os.path.exists, (path + ".py", path)):
            return os.path.dirname(folder), found
    raise Refusal("missing_api", "the installed %s has no %s" % (top, module))
