"""Arrays in brackets, as Mathematica, MATLAB, Julia, Python and NumPy print them."""

import re
from typing import Any

from sepcat.errors import InputError
from sepcat.formats.limits import check_nesting, check_text_items
from sepcat.formats.numbers import not_a_number, parse_number
from sepcat.formats.tables import split_on_spaces
from sepcat.states.cuts import check_size

_BRACKET = re.compile(r"[\[\]{}]")
_SQUARE_ROOT = re.compile(r"Sqrt\[([^\[\]]*)\]")
_COMMA = re.compile(r",(?![^(),]*+\))")  # One inside parentheses is part of a pair.
_OPERATION = re.compile(r"\)?[ \t]*+[-+*/.']")
# NumPy pads between a real and an imaginary part, as in `0.5 +0.j`.
_PADDED_COMPLEX = re.compile(r"(?<=[\d.]) ++(?=[+-][\d.]++(?:e[+-]\d+)?j)")


def parse_brackets(text: str, start: int, source: str) -> list[Any]:
    """Nested lists of numbers, from the bracket at `start` on. Arrays that follow one another make a stack."""
    first_line = text.count("\n", 0, start) + 1
    text = _SQUARE_ROOT.sub(r"sqrt(\1)", text[start:]).replace("\\\n", "").replace("...\n", " ")
    open_lists: list[list[Any]] = [[]]
    position, line, cells = 0, first_line, 0
    closing_brackets = text.count("]") + text.count("}")
    for bracket in _BRACKET.finditer(text):
        between, place = text[position : bracket.start()], f"{source}, line {line}"
        position, line = bracket.end(), line + between.count("\n")
        closes = bracket[0] in "]}"
        if closes and len(open_lists) == 1:
            raise InputError(f"{source}, line {line}: a bracket is closed but was never opened. Remove it.")
        if closes and not open_lists[-1]:
            cells += len(between.split())
            check_text_items(cells, line, source)
            open_lists[-1] = _innermost(between, is_outermost=len(open_lists) == 2 and bracket[0] == "]", place=place)
            if len(open_lists[-1]) == closing_brackets - 1:  # A square, known before its slow parse.
                check_size(closing_brackets - 1, source)
        elif len(open_lists) > 1 and between.strip(", ;\t\n"):
            raise InputError(f"{place}: {between.strip()[:40]!r} stands between rows. Put every row in brackets.")
        if closes:
            finished = open_lists.pop()
            open_lists[-1].append(finished)
            if len(open_lists) == 1 and _OPERATION.match(text, position):
                raise InputError(f"{source}, line {line}: arithmetic on an array is not done. Save its values.")
        else:
            check_nesting(len(open_lists), source)
            open_lists.append([])
    if len(open_lists) > 1:
        raise InputError(f"{source}: a bracket is never closed. The file may be truncated; save it again.")
    return open_lists[0][0] if len(open_lists[0]) == 1 else open_lists[0]


def _innermost(body: str, is_outermost: bool, place: str) -> list[Any]:
    """A list of numbers; or rows of them, in MATLAB's `[1 0; 0 1]`, where a new line also ends a row."""
    is_matlab = is_outermost and (";" in body or not re.search(r",\s*\n", body))
    rows = [_row(row, place) for row in (re.split(r"[;\n]", body) if is_matlab else [body]) if row.strip()]
    is_wrapped_vector = ";" not in body and len({len(row) for row in rows}) > 1
    return [number for row in rows for number in row] if len(rows) == 1 or is_wrapped_vector else rows


def _row(text: str, place: str) -> list[complex]:
    cells = _COMMA.split(text.strip().removesuffix(","))
    if len(cells) == 1:
        unpadded = split_on_spaces(_PADDED_COMPLEX.sub("", text))
        cells = unpadded if all(cell.endswith("j") for cell in unpadded) else split_on_spaces(text)
    numbers = []
    for cell in cells:
        if (number := parse_number(" ".join(cell.split()))) is None:
            raise InputError(not_a_number(cell.strip(), place))
        numbers.append(number)
    return numbers
