# ruff: noqa: F401, F811 (pytest finds fixtures by name)
import contextlib

import pytest

from support.namespaces import make_host, middle, program, start

pytest.register_assert_rewrite("middlebox.site")

from middlebox.site import Site  # noqa: E402


@pytest.fixture
def stack():
    with contextlib.ExitStack() as made:
        yield made


@pytest.fixture(params=[4, 6], ids=["ipv4", "ipv6"])
def site(request, make_host, middle, start, stack):
    return Site(request.param, make_host, middle, start, stack)
