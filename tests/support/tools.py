"""Programs that some tests cannot do without."""

import os
import shutil

import pytest


def require(name: str) -> str:
    """The program's path. Without it, skips the test, or fails it in CI."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not path:
        if os.environ.get("CI") == "true":
            pytest.fail(f"{name} is not installed")
        pytest.skip(f"{name} is not installed")
    return path
