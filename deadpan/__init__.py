"""Listening experiments on what makes a music performer recognisable."""

import lazy_loader

__version__ = "0.1.0"

# The names are listed in __init__.pyi and imported on first use, so that the command line starts fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
