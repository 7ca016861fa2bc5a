"""`python tests/evaluation`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # Python puts this folder on the path, and the cases are in the one above.
    sys.path[0] = str(Path(__file__).parents[1])
    from evaluation.command import app

    app()
