"""Whom cameras, brokers and webhooks are trusted to be."""

import ssl


def client_context(certificate: str | None) -> ssl.SSLContext:
    """Trusts the authority in this file, or else the system's. Raises OSError if the file holds none."""
    context = ssl.create_default_context(cafile=certificate)
    # Python 3.13 turned this on. It refuses most home-made authorities, as they state no key usage.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
