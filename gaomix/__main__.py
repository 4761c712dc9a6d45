"""``python -m gaomix`` is the ``gaomix`` command."""

import sys

from gaomix.cli import main

if __name__ == "__main__":
    sys.exit(main())
