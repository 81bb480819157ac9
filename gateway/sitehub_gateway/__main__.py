"""The entry point of `python -m sitehub_gateway`, which runs the `hex-site-hub` command."""

from sitehub_gateway.cli import main

main()
