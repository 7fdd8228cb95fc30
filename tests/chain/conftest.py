import shutil
from contextlib import ExitStack

import pytest

from pawl_lab import paths
from support.click_package import click_package  # noqa: F401

pytest.register_assert_rewrite("chain.rig")

from chain.rig import Rig  # noqa: E402


@pytest.fixture
def make_rig(lab):
    """Call it once, with settings as for `pawl-lab up chain-manual`."""
    with ExitStack() as stack:
        yield lambda **settings: Rig(lab, stack, settings)


@pytest.fixture
def edited(tmp_path):
    """Copies conf/ftc, makes one replacement in one file, and returns the copy of Ch-Rec."""

    def edit(file, old, new):
        shutil.copytree(paths.pipeline("ftc"), tmp_path / "ftc")
        text = (tmp_path / "ftc" / file).read_text()
        assert old in text
        (tmp_path / "ftc" / file).write_text(text.replace(old, new))
        return tmp_path / "ftc/ch-rec.click"

    return edit
