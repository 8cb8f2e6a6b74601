# /// script
# [tool.leakmatrix]
# operation = "text encoded"
# devices = ["cpu"]
# applies-to = ["tokenizers"]
# ///
"""Encodes a sentence with a WordPiece tokenizer."""

from typing import Any

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers


def setup(ctx: Any) -> Any:
    words = ["[UNK]", "the", "cat", "sat", "on", "mat", "##s", "."]
    tokenizer = Tokenizer(models.WordPiece({word: place for place, word in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer


def step(tokenizer: Any) -> None:
    tokenizer.encode("The cats sat on the mat.")
