from contextlib import ExitStack

import pytest

from support.namespaces import make_host, middle, program, start  # noqa: F401


@pytest.fixture
def site(lab):
    """An empty lab and a stack, from which a rig is made."""
    with ExitStack() as stack:
        yield lab, stack
