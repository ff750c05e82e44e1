"""`python -m moim` is the `moim` command."""

import sys

from moim.cli import main

if __name__ == "__main__":
    sys.exit(main())
