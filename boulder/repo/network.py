"""Which hosts are this machine."""

import ipaddress
import re


def is_this_machine(host: str) -> bool:
    """By the name alone, with no look-up. Such a host needs no TLS, and must get no proxy."""
    host = host.rstrip(".")
    if host == "localhost" or host.endswith(".localhost") or re.fullmatch(r"127(\.\d+){1,2}", host):
        return True
    try:
        address = ipaddress.ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return False
    return address.is_loopback or address.is_unspecified
