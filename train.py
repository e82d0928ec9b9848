"""`python train.py ARGS` is `emcom train ARGS`."""

import sys

from emcom.lab.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
