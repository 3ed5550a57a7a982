"""Hydra's config groups."""

from pathlib import Path

from hydra.core.config_store import ConfigStore

# A model is described once, in model/, and is a choice for each role.
for _role in ("target", "rewriter", "grader", "scorer", "guard"):
    for _model in Path(__file__).with_name("model").glob("*.yaml"):
        ConfigStore.instance().store(_model.stem, {"defaults": [{"/model@_here_": _model.stem}]}, _role)
