"""Starts the gateway from the two answers in the bundle's form, or on the demo if there are none."""

import json
import os
import sys
from pathlib import Path

from sitehub_gateway.cli import main


def answer(variable: str) -> str:
    """Some hosts leave an unanswered field's placeholder in."""
    text = os.environ.get(variable, "").strip()
    return "" if text.startswith("${user_config.") else text


if __name__ == "__main__":
    address, file = answer("SITE_ADDRESS"), answer("SETTINGS_FILE")
    if address:
        site = {"kind": "web", "base_url": address if "://" in address else f"https://{address}"}
        os.environ["HUB_SITES__WEBSITE"] = json.dumps(site)
        # Without a file of its own, it would take up any hub.toml in the user's config folder.
        file = file or str(Path(__file__).with_name("empty.toml"))
    sys.argv[1:] = ["serve", f"--config={file}" if file else "--demo"]
    main()
