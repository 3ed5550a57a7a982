import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from needs import need

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, as would each child

pytest_plugins = ["command"]


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    for name in list(os.environ):
        if name.endswith("_API_KEY") or name.startswith(("WANDB_", "OPENAI_")):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("PARAGUARD_DATA")
    need(folder and Path(folder).is_dir(), "PARAGUARD_DATA does not name a folder of the public data")
    return Path(folder)
