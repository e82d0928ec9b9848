"""`emcom score`, which the metrics define so that they have it when installed alone."""

from emcom.metrics.command import add_arguments as add_arguments
from emcom.metrics.command import run as run
