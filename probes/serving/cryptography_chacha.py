# /// script
# [tool.leakmatrix]
# operation = "ChaCha20-Poly1305 cipher used"
# upstream = ["https://github.com/pyca/cryptography/issues/9255"]
# devices = ["cpu"]
# applies-to = ["cryptography"]
# ///
"""Builds a ChaCha20-Poly1305 cipher and seals one short message."""

from typing import Any

from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305


def step(state: Any) -> None:
    ChaCha20Poly1305(b"k" * 32).encrypt(b"n" * 12, b"token", None)
