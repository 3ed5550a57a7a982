"""A defended target as an OpenAI-compatible endpoint."""
