"""Text in a CSV cell that a spreadsheet will not run as a formula."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def escape_cell(text: str) -> str:
    """Put an apostrophe before anything that could start a formula. Numbers should not be passed through this."""
    return f"'{text}" if _needs_guard(text) else text


def unescape_cell(text: str) -> str:
    """The inverse of `escape_cell`."""
    return text[1:] if text.startswith("'") and _needs_guard(text) else text


def _needs_guard(text: str) -> bool:
    # Looking past apostrophes keeps the escaping reversible; some spreadsheets look past spaces.
    return text.lstrip("' ").startswith(_FORMULA_STARTS)
