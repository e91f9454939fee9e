"""`python -m drn` is the `drn` command."""

import sys

from drn.app.cli import main

if __name__ == "__main__":
    sys.exit(main())
