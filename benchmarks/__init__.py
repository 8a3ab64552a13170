"""Speed and accuracy measurements; each module runs with `python -m`."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the `wearwatch` command does
