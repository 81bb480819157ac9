"""The entry point of the Claude Desktop bundle.

The bundle's form asks for a site's address and for a settings file. This script starts the gateway with those
answers, or with the demo sites if both are empty.
"""

import json
import os
import sys
from pathlib import Path

from sitehub_gateway.cli import main

EMPTY_SETTINGS_FILE = Path(__file__).with_name("empty.toml")


def read_answer(variable: str) -> str:
    """Return the user's answer to a field of the bundle's form, from its variable. An unanswered field gives ""."""
    text = os.environ.get(variable, "").strip()
    # Some hosts pass the field's placeholder when the user leaves the field empty.
    if text.startswith("${user_config."):
        return ""
    return text


def add_web_site(address: str) -> None:
    """Set the environment variable that gives the gateway a web site at this address."""
    if "://" not in address:
        address = f"https://{address}"
    os.environ["HUB_SITES__WEBSITE"] = json.dumps({"kind": "web", "base_url": address})


if __name__ == "__main__":
    site_address = read_answer("SITE_ADDRESS")
    settings_file = read_answer("SETTINGS_FILE")
    if site_address:
        add_web_site(site_address)
        # Given no file, the gateway would load any hub.toml in the user's config folder.
        settings_file = settings_file or str(EMPTY_SETTINGS_FILE)
    settings_option = f"--config={settings_file}" if settings_file else "--demo"
    sys.argv[1:] = ["serve", settings_option]
    main()
