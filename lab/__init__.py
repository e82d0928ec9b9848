"""Training runs, sweeps, studies and reports. Each name loads its module when first used."""

import lazy_loader

from emcom.metrics.aliases import with_old_names

# The names are listed in __init__.pyi.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = with_old_names(__name__, _load)
