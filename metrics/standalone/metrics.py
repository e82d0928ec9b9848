"""`emcom.metrics`, where only the metrics are installed.

pip does not know when two distributions hold the same file, so removing one would break the
other. The metrics alone are therefore installed as `emcom/_metrics/`, and this module gives them
their name. Python prefers a package to a module, so beside the whole of emcom it is not used.
"""

import sys
from importlib.util import find_spec, module_from_spec, spec_from_file_location

if __name__ == "__main__":
    from emcom.metrics.command import main

    sys.exit(main())

_installed = find_spec("emcom._metrics")
assert _installed and _installed.origin, "emcom-metrics is damaged; install it again"
_spec = spec_from_file_location(__name__, _installed.origin)
assert _spec and _spec.loader
sys.modules[__name__] = module_from_spec(_spec)
_spec.loader.exec_module(sys.modules[__name__])
