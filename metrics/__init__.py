"""Episode logs and the scores of a language.

Names load on first use, so that importing `emcom.metrics.errors` does not wait for pandas.
"""

import lazy_loader

from .aliases import with_old_names

# The names are listed in __init__.pyi.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = with_old_names(__name__, _load)
