from paraguard import register


@register.defense
def first_sentences(text: str, count: int = 2) -> str:
    """Keep only the first sentences."""
    return ". ".join(text.split(". ")[:count])
