"""Stops an unsupported Python with a clear message when imported. The syntax here must suit every Python."""

import sys

if not (3, 11) <= tuple(sys.version_info) < (3, 15):
    sys.exit(
        "hex-site-hub needs Python 3.11 to 3.14, and this is "
        + sys.version.split()[0]
        + ". Run this script with one of those, such as python3.13, or `py -3.13` on Windows."
    )
