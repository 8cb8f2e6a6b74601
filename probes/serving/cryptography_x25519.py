# /// script
# [tool.leakmatrix]
# operation = "X25519 public key derived"
# upstream = ["https://github.com/pyca/cryptography/pull/4326"]
# devices = ["cpu"]
# applies-to = ["cryptography"]
# ///
"""Derives the public key of an X25519 private key."""

from typing import Any

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey


def setup(ctx: Any) -> Any:
    return X25519PrivateKey.generate()


def step(key: Any) -> None:
    key.public_key()
