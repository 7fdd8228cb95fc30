# ruff: noqa: F401, F811 (pytest finds fixtures by name)
import pytest

from support.namespaces import attach, make_host, middle, program, start


@pytest.fixture
def west(middle, make_host):
    return attach(middle, make_host("west"), "10.9.0.1/24")


@pytest.fixture
def east(middle, make_host):
    return attach(middle, make_host("east"), "10.9.0.2/24")


@pytest.fixture
def forwarder(start, west, east):
    return start("""
        from_west :: PawlFromDevice(west) -> to_east :: PawlToDevice(east);
        from_east :: PawlFromDevice(east) -> to_west :: PawlToDevice(west);
    """)
