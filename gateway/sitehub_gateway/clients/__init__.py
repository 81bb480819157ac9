"""The gateway's MCP clients, through which it calls the sites.

A call goes through four layers: a circuit breaker, a client, a persistent connection and a transport.
"""
