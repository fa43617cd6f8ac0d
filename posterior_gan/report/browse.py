"""Put browse.js into a page."""

import base64
import hashlib
from pathlib import Path

from markupsafe import Markup


def inline(*scripts: Path) -> tuple[Markup, str]:
    """An element with browse.js and then `scripts`, and a Content-Security-Policy for its page.

    Under it nothing else runs, and nothing is fetched.
    """
    paths = (Path(__file__).with_suffix(".js"), *scripts)
    code = "\n".join(path.read_text(encoding="utf-8") for path in paths)
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return Markup(f"<script>{code}</script>"), policy
