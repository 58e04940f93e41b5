"""A worker's log."""

import logging

from sepcat.store.urls import redact
from sepcat_cli.output import printable


class _Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(redact(super().format(record)), keep="\n")


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Redacting("%(asctime)s %(levelname)s [%(process)d] %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("sepcat_workers").setLevel(logging.INFO)
