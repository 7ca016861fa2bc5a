import pytest
from loopback import started

import dale
import dale_dask


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with started(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def spread(cluster):
    """Runs steps on the cluster, in pieces so small that a few hundred rows need several."""

    def run(*steps, piece_bytes=16_000, **arguments):
        return dale_dask.run_plan(
            _plan(steps), scheduler=cluster.client, piece_bytes=piece_bytes, **arguments
        )

    return run


@pytest.fixture
def whole():
    return lambda *steps, **arguments: dale.run_plan(_plan(steps), **arguments)


@pytest.fixture
def assert_same_stop(spread, whole):
    """Checks that steps stop on the cluster as they do in one process."""

    def check(*steps, piece_bytes=16_000, **tables):
        with pytest.raises(dale.DaleError) as expected:
            whole(*steps, **tables)
        with pytest.raises(type(expected.value)) as found:
            spread(*steps, piece_bytes=piece_bytes, **tables)
        assert (found.value.message, found.value.details) == (expected.value.message, expected.value.details)
        if isinstance(found.value, dale.CheckFailedError):
            assert found.value.rows.frame.equals(expected.value.rows.frame)

    return check


def _plan(steps):
    """Each step is called `s1`, `s2`, ... unless it writes a file."""
    named = [step if "destination" in step else {"name": f"s{n}", **step} for n, step in enumerate(steps, 1)]
    return {"version": 1, "steps": named}
