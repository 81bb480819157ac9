"""Sets up TLS for a connection to a database server, and explains a failed handshake."""

import ssl

from sitehub_core.sources.sql.dsn import Dsn
from sitehub_core.sources.sql.errors import ErrorFactory


def make_tls_context(dsn: Dsn, errors: ErrorFactory) -> ssl.SSLContext:
    """Build the TLS context that a connection string asks for. It reads files, so call it off the event loop."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = dsn.tls_mode == "verify-full"
    authority_file = dsn.options.get("sslrootcert")
    try:
        if authority_file:
            context.load_verify_locations(authority_file)
        elif dsn.tls_mode.startswith("verify"):
            context.load_default_certs()
        else:
            context.verify_mode = ssl.CERT_NONE
        if "sslcert" in dsn.options:
            # Without the empty passphrase, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(dsn.options["sslcert"], dsn.options.get("sslkey"), password="")
    except OSError as error:
        raise errors.tls("a certificate or key file cannot be read") from error
    return context


def describe_tls_failure(error: BaseException | None) -> str | None:
    """Describe the TLS failure that caused an exception. Return None if TLS was not the cause."""
    while error is not None:
        if isinstance(error, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted: {error.verify_message}"
        if isinstance(error, ssl.SSLError):
            return "the handshake was refused"
        error = error.__cause__
    return None
