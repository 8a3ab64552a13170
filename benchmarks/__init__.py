"""Speed and accuracy measurements; each module runs with `python -m`."""
