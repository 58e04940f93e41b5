"""The variables of a file, whatever its format. Each library is imported only for its own files."""

from collections.abc import Iterator
from contextlib import contextmanager

from sepcat.formats.locating import Located
from sepcat.formats.numpy_files import open_npy, open_npz
from sepcat.formats.options import ReadOptions
from sepcat.formats.variables import Variables


@contextmanager
def open_variables(file: Located, options: ReadOptions) -> Iterator[Variables]:
    if file.kind == "npy":
        yield open_npy(file.path, file.source)
    elif file.kind == "npz":
        with open_npz(file.path, file.source) as variables:
            yield variables
    elif file.kind in ("mat", "hdf5"):
        from sepcat.formats.isolation import open_isolated

        with open_isolated(file.path, file.kind, file.source) as variables:
            yield variables
    elif file.kind == "parquet":
        from sepcat.formats.parquet_files import open_parquet

        yield open_parquet(file.path, options, file.source)
    else:
        from sepcat.formats.text_files import open_text

        yield open_text(file.path, options, file.source)
