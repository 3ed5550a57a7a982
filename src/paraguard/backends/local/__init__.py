"""Fetching, converting and running models in this process, or one beside it."""

import os

# By default OpenMP's threads spin for milliseconds as they wait for each other, which makes inference many
# times slower as soon as anything else wants a core. It reads this once, when CTranslate2 is imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
