import pytest

from pawl_lab import paths
from stock.runner import Runner
from support.click_package import host_params, prefix_params
from support.namespaces import make_host  # noqa: F401


@pytest.fixture
def pawl(tmp_path):
    with Runner(paths.pawl(), tmp_path) as runner:
        yield runner


@pytest.fixture(params=prefix_params())
def click(request, tmp_path):
    """Each real Click or FastClick."""
    return Runner(request.param / "bin/click", tmp_path)


@pytest.fixture(params=host_params())
def anywhere(request, pawl, tmp_path):
    """`pawl`, and then each real Click or FastClick."""
    return Runner(request.param / "bin/click", tmp_path) if request.param else pawl
