"""One number as NumPy, MATLAB, Mathematica, Julia, Fortran, a spreadsheet or a person writes it."""

import ast
import cmath
import operator
import re
import unicodedata
from collections.abc import Callable
from typing import Any

# Longer text is no number. The limit also bounds the depth of an expression.
MAX_NUMBER_LENGTH = 200

_SIGNS = str.maketrans(dict.fromkeys("\u2212\u2010\u2011\u2013", "-") | {"\u2044": "/", "\u200b": "", "\ufeff": ""})
_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^\(\s*([^,()]+),\s*([^,()]+)\)$", r"\1+(\2)*1j"),  # A pair, from C++ or Fortran.
        (r"^([^.,]*\d),(?=\d)([^.,]*)$", r"\1.\2"),  # A decimal comma,
        (r"^([^.,]*\d),(?=\d)([^.,]*[+-]\s*\d+),(?=\d)([^.,]*)$", r"\1.\2.\3"),  # or one in each part.
        (r"`+[\d.]*", ""),  # Mathematica's mark of precision.
        (r"\*\^|(?<=[\d.])[dD](?=[+-]?\d)", "e"),
        (r"(?<=[\d.])\s*\*?\s*(?:im|[iIjJ])\b", "j"),
        (r"(?<![\w.])(?:im|[iIjJ])\b", "1j"),
        (r"(?:np\.)?[sS]qrt[\[(]([^\[\]()]*)[\])]", r"sqrt(\1)"),
        (r"%$", "/100"),
    )
]
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
_EXPRESSION = re.compile(r"(?:sqrt|[\d.eEj+\-*/() ])+")
_ACCOUNTING = re.compile(r"\([\d.]+\)")  # Negative in a spreadsheet, and positive anywhere else.
_DATE = re.compile(r"\d+([-/])\d+\1\d+")


def plain_characters(text: str) -> str:
    """Typeset minus signs, no-break spaces and the like become their ASCII forms."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_SIGNS)


def parse_number(text: str) -> complex | None:
    """None when `text` is not a number."""
    if len(text) > MAX_NUMBER_LENGTH or (text.startswith("(") and _ACCOUNTING.fullmatch(text)):
        return None
    try:
        return complex(text[:-1] + "j" if text.endswith("i") else text)
    except ValueError:
        text = text.strip(" \t\r\n'\"")
    if len(text) > 2 and text.isalpha():
        return None
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    if not _EXPRESSION.fullmatch(text) or _DATE.fullmatch(text):
        return None
    try:
        return complex(_evaluate(ast.parse(text, mode="eval").body))
    except (SyntaxError, ValueError, ArithmeticError):
        return None


def _evaluate(node: ast.expr) -> complex:
    """Arithmetic and square roots only: nothing in the text is ever run."""
    match node:
        case ast.Constant(value=int() | float() | complex() as value):
            return value
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(operand))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(left), _evaluate(right))
        case ast.Call(ast.Name("sqrt"), [argument]):
            return cmath.sqrt(_evaluate(argument))
    raise ValueError(node)


def not_a_number(text: str, place: str) -> str:
    what = f"{text[:40]!r} is not a number" if text.strip() else "a value is missing"
    return f"{place}: {what}. Write numbers as -0.25, 1/4 or 0.1-0.2i, and write zeros out."
