"""Training runs, sweeps, studies and reports. Each name loads its module when first used."""

import lazy_loader

# The names are listed in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
