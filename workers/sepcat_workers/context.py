"""What a process keeps from one job to the next."""

import shutil
import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from sepcat.hulls.hull import Hull
from sepcat.store.database import Database
from sepcat.store.hulls import Version, load_points

_HULLS_KEPT = 4


class Context:
    """The processes of one run or worker share `folder`, and so map the same pages of each hull."""

    def __init__(self, database: Database, folder: Path) -> None:
        self.database = database
        self.folder = folder
        self.hull = lru_cache(_HULLS_KEPT)(self._map_hull)

    def _map_hull(self, version: Version) -> Hull:
        place = self.folder / version.digest
        if not place.exists():
            self._write_tables(version, place)
        return Hull.from_tables({path.stem: np.load(path, mmap_mode="r") for path in list(place.iterdir())})

    def _write_tables(self, version: Version, place: Path) -> None:
        with self.database.read() as connection:
            kets_a, kets_b, _ = load_points(connection, version)
        self.folder.mkdir(mode=0o700, exist_ok=True)  # A cleaner of temporary files may have taken it.
        draft = Path(tempfile.mkdtemp(prefix="draft", dir=self.folder))
        for name, table in Hull(kets_a, kets_b).tables().items():
            np.save(draft / name, table)
        try:
            draft.rename(place)
        except OSError:  # Another process got there first.
            shutil.rmtree(draft)
        with suppress(OSError):  # Another process is clearing up as well.
            finished = [path for path in self.folder.iterdir() if not path.name.startswith("draft")]
            for old in sorted(finished, key=lambda path: path.stat().st_mtime)[:-_HULLS_KEPT]:
                shutil.rmtree(old.rename(self.folder / f"draft-{old.name}"))
