import os
import secrets

import pytest
from control_rig import Rig

from pawl_lab import paths
from pawl_lab.lab import Lab


@pytest.fixture
def rig():
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    with Lab(f"pawl-control-{secrets.token_hex(4)}") as lab:
        rig = Rig(lab, [str(paths.pawl())])
        yield rig
        for node in rig.nodes:
            print(f"--- {node.name}\n{node.log()}")
