import json

import platformdirs
import pytest
from hypothesis import HealthCheck, settings

from saddlekit.cli.main import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def run(capsys):
    """A command line's exit status, output and error text."""

    def run(line, *more):
        status = main([*line.split(), *map(str, more)])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def answer(run):
    """The JSON of a command that succeeds."""

    def answer(line, *more):
        status, out, err = run(line, *more, "--json")
        assert status == 0, out + err
        return json.loads(out)

    return answer


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """The folder for automatic checkpoints, in place of the developer's own."""
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name: tmp_path / "cache")
    return tmp_path / "cache"
