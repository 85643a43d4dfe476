"""Keep text as text when a table is opened in a spreadsheet."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def protect_path(path: str) -> str:
    """Put `./` before a relative path that would be read as a formula. It still opens the file."""
    return f"./{path}" if path.startswith(_FORMULA_STARTS) else path


def protect_text(text: str) -> str:
    """Put an apostrophe before text that would be read as a formula."""
    return f"'{text}" if text.lstrip("'").startswith(_FORMULA_STARTS) else text
