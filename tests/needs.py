import os

import pytest


def need(present, reason):
    """Skips a test whose data or program is missing, except in CI, which must have them all."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
