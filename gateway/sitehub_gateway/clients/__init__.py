"""Reaching one site: a circuit breaker, around a client, on a kept connection, over a transport."""
