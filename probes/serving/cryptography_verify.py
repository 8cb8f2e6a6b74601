# /// script
# [tool.leakmatrix]
# operation = "token signed and verified"
# devices = ["cpu"]
# applies-to = ["cryptography"]
# ///
"""Signs a token with an elliptic-curve key, and verifies it."""

from typing import Any

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec


def setup(ctx: Any) -> Any:
    return ec.generate_private_key(ec.SECP256R1())


def step(key: Any) -> None:
    scheme = ec.ECDSA(hashes.SHA256())
    key.public_key().verify(key.sign(b"token", scheme), b"token", scheme)
