"""Writing a file so that a failure leaves no part of it, and destroys no older one."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sepcat.errors import InputError


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A draft in a scratch folder beside `path`. It takes the place of `path` once the block has ended well."""
    try:
        target = Path(path).resolve()
        if target.exists() and not target.is_file():
            raise InputError(f"{path} exists and is not a regular file. Choose another name.")
        with tempfile.TemporaryDirectory(prefix=".sepcat-", dir=target.parent) as folder:
            draft = Path(folder, "draft" + target.suffix)
            yield draft
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error}). Check its folder.") from error
