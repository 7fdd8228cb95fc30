import pytest
from control_rig import Rig

from pawl_lab import paths


@pytest.fixture
def rig(lab):
    return Rig(lab, [str(paths.pawl())])
