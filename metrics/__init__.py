"""Episode logs and the scores of a language.

Names load on first use, so that importing `emcom.metrics.errors` does not wait for pandas.
"""

import lazy_loader

# The names are listed in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
