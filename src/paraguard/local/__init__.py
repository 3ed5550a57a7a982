"""Fetching, converting and running models on CTranslate2."""
