"""`python -m clustertrust`."""

import sys

from clustertrust.cli import main

if __name__ == "__main__":
    sys.exit(main())
