"""The HTTP transports, with their routes, authentication and guards. A stdio server never imports this package."""
