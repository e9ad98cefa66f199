"""Fixtures for the Python tests, which run the built program in a temporary directory."""

import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("AUTOSCAN_BUILD", Path(__file__).parent / "build"))


@pytest.fixture(scope="session")
def planted(build):
    return str(build / "backends/planted/libplanted.so")


@pytest.fixture
def autoscan(build, tmp_path):
    def run(*arguments, status=0):
        result = subprocess.run(
            [build / "autoscan", *arguments],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run
