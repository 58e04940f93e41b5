"""Helpers that tests of every package share."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def shared_file(name):
    """A file that other people published. These are not part of the project, so a test skips without them."""
    path = ROOT.parent / "shared" / "files" / name
    if not path.exists():
        pytest.skip(f"{name} is not beside the checkout")
    return path
