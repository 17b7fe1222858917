"""Draws docs/report.png from the demo's report: `python -m tests.tools.report_picture`. Needs Chromium and pngquant."""

import subprocess
import tempfile
from pathlib import Path

from ..host import ROOT, Host
from ..receipt.browser import chromium
from . import demo

PICTURE = ROOT / "docs/report.png"
# Some of the page's sections, set in two columns so that they fit a README.
TWO_COLUMNS = """
body { max-width: none; padding: 2rem 2.5rem; columns: 2; column-gap: 4rem; column-rule: 1px solid var(--line); }
#evidence, #diffs, footer, nav, #history > .note,
.episode > :is(h4, .steps, .answer, .aside:not(.path)) { display: none; }
#history { break-before: column; margin-top: 0; padding-top: 0; border: 0; }
section, section + section { margin-top: 1.2rem; padding-top: 1rem; border-top: 1px solid var(--line); }
"""


def main():
    with tempfile.TemporaryDirectory(prefix="demo-") as folder, chromium() as browser:
        host = Host(Path(folder))
        report = host.call("export", demo.play(host)["run_id"], "-o", host.folder / "evidence")["report_path"]
        page = browser.new_page(viewport={"width": 1840, "height": 600})
        page.goto(Path(report).as_uri())
        page.add_style_tag(content=TWO_COLUMNS)
        page.click(".path summary")
        PICTURE.write_bytes(page.screenshot(full_page=True))
    subprocess.run(["pngquant", "--force", "--nofs", "--strip", "--output", PICTURE, "96", PICTURE], check=True)


if __name__ == "__main__":
    main()
