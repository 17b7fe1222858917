"""A hunk that shows only a part of a private key."""

import base64
import random

import pytest

from ..files import repository
from .steps import EDITS, doing

pytestmark = pytest.mark.git


def test_neither_diff_nor_an_export_has_a_line_of_it(host):
    key = [base64.b64encode(random.Random(seed).randbytes(48)).decode() for seed in range(12)]
    text = "\n".join(["-----BEGIN RSA PRIVATE KEY-----", *key, "-----END RSA PRIVATE KEY-----", ""])
    repository(host.workspace, {"k.py": text})

    run = host.run(doing(("write", "k.py", text + "launch()\n")), *EDITS)["run_id"]
    host.call("export", run, "-o", target := host.folder / "export")

    patches = [host.call("diff", run).stdout, *(file.read_text("utf-8") for file in target.rglob("*.patch"))]
    assert len(patches) > 1
    for patch in patches:
        assert "+launch()" in patch
        assert not [line for line in key if line[2:30] in patch]
