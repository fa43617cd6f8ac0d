import os
import subprocess
import sys

import torch
from imports import ROOT
from torch.testing import assert_close
from two_processes import updates


def test_two_processes_make_the_update_that_one_makes(tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    options = ["--local-addr", "127.0.0.1", "--nproc-per-node", "2"]
    command = [*launcher, *options, ROOT / "tests/two_processes.py", tmp_path]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True, timeout=200)
    alone = updates()
    for rank in (0, 1):
        assert_close(torch.load(tmp_path / f"{rank}.pt"), alone, atol=2e-5, rtol=1e-3)
