import pytest

from pawl_lab import paths
from stock.runner import Runner
from support.click_package import build_package, host_params, prefix_params

PREAMBLE = f'require(package "pawl"); require(library {paths.CHECKOUT}/conf/ftc/nat.click);\n'


class PackageRunner(Runner):
    """Runs pipelines that use Pawl's elements and the NAT library."""

    def __init__(self, prefix, directory):
        super().__init__(prefix / "bin/click" if prefix else paths.pawl(), directory)
        if prefix:
            self.environment |= build_package(prefix).environment

    def execute(self, pipeline, *flags):
        return super().execute(PREAMBLE + pipeline, *flags)


@pytest.fixture(params=host_params())
def anywhere(request, tmp_path):
    """`pawl`, and then each real Click or FastClick with Pawl's package."""
    return PackageRunner(request.param, tmp_path)


@pytest.fixture(params=prefix_params())
def click(request, tmp_path):
    """Each real Click or FastClick, for its own elements."""
    return Runner(request.param / "bin/click", tmp_path)
