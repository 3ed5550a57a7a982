"""What each rewrite changed, and why each attack failed: a pass of its own over the records."""

from paraguard.explain.explainer import Explainer

__all__ = ["Explainer"]
