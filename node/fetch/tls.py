"""What is offered in a TLS handshake, and which certificates are trusted."""

import os
import ssl
from typing import Any

from ringcrawl.node.fetch.library import FetchError, httpx, reason
from ringcrawl.protocol.codes import ErrorCode

# The TLS 1.2 suites that browsers offer and Python does not: CBC with SHA-1, and RSA key exchange. They come last.
_BROWSER_SUITES = (
    "ECDHE-ECDSA-AES128-SHA",
    "ECDHE-ECDSA-AES256-SHA",
    "ECDHE-RSA-AES128-SHA",
    "ECDHE-RSA-AES256-SHA",
    "AES128-GCM-SHA256",
    "AES256-GCM-SHA384",
    "AES128-SHA",
    "AES256-SHA",
)


def tls_context(ca: str, check_hostname: bool) -> ssl.SSLContext:
    """Trusts the default authorities, and the PEM certificates in `ca`. The chain is verified in any case."""
    try:
        context = httpx.create_ssl_context()
    except OSError as error:
        source = f" in SSL_CERT_FILE ({path})" if (path := os.environ.get("SSL_CERT_FILE")) else ""
        raise FetchError(ErrorCode.CERTIFICATE, f"cannot load the certificates{source}: {reason(error)}") from error
    if ca:
        context.load_verify_locations(cadata=ca)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # what was given need not be a root
    # Python 3.13 turns this on, and then refuses chains that browsers accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.set_ciphers(":".join([*(suite["name"] for suite in context.get_ciphers()), *_BROWSER_SUITES]))
    context.set_alpn_protocols(["http/1.1"])
    context.check_hostname = check_hostname
    return context


def openssl_can_match(host: str) -> bool:
    """OpenSSL lets no wildcard match a name with an underscore, so such a name is left to `certifies`."""
    return "_" not in host


def certifies(certificate: dict[str, Any], host: str) -> bool:
    """Whether a verified certificate is for this DNS name. A wildcard is one whole label, with two or more after it."""
    names = [name.lower() for kind, name in certificate.get("subjectAltName", ()) if kind == "DNS"]
    if not names:
        subject = (field for part in certificate.get("subject", ()) for field in part)
        return any(key == "commonName" and name.lower() == host for key, name in subject)
    label, _, parent = host.partition(".")
    return host in names or (bool(label) and "." in parent and f"*.{parent}" in names)
