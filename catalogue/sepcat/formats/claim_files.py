"""Files of claims: a JSON array of them (or one alone), or with the suffix .jsonl, one a line."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from sepcat.atomic import replacing
from sepcat.errors import InputError
from sepcat.formats.limits import MIB, reading_as

# A .json file is parsed whole, and a .jsonl file a line at a time.
MAX_PARSED_BYTES = 256 * MIB


def write_claims(path: Path, claims: Iterable[dict[str, Any]]) -> int:
    if path.suffix not in (".json", ".jsonl"):
        raise InputError(f"{path}: end the name of a file of certificates with .json or .jsonl.")
    opening, between, closing = ("", "\n", "\n") if path.suffix == ".jsonl" else ("[\n", ",\n", "\n]\n")
    count = 0
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        for claim in claims:
            file.write((between if count else opening) + json.dumps(claim, allow_nan=False))
            count += 1
        if not count:
            raise InputError(f"{path}: none of these states has a certificate to write.")
        file.write(closing)
    return count


def read_claims(path: Path) -> Iterator[Any]:
    with path.open("rb") as file, reading_as("JSON", str(path)):
        read = file.readline if path.suffix == ".jsonl" else file.read
        while text := read(MAX_PARSED_BYTES + 1):
            if len(text) > MAX_PARSED_BYTES:
                raise InputError(f"{path}: this is past the limit of {MAX_PARSED_BYTES // MIB} MiB. Export as .jsonl.")
            if text.strip():
                parsed = json.loads(text)
                yield from parsed if isinstance(parsed, list) else [parsed]
