"""The gateway's clients. A call to a site passes a circuit breaker, a client, a kept connection and a transport."""
