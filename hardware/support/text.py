"""Users' text, made safe to show."""


def plain(text: str) -> str:
    """The text with its control characters spelt out, so that a name cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
