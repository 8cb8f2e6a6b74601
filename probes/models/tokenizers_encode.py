# /// script
# [tool.leakmatrix]
# operation = "text encoded and decoded"
# devices = ["cpu"]
# applies-to = ["tokenizers"]
# ///
"""Encodes a sentence with a WordPiece tokenizer, and decodes it again."""

from typing import Any

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers


def setup(ctx: Any) -> Any:
    words = ["[UNK]", "the", "cat", "sat", "on", "mat", "##s", "."]
    tokenizer = Tokenizer(models.WordPiece({word: place for place, word in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # needed from 1.0


def step(tokenizer: Any) -> None:
    tokenizer.decode(tokenizer.encode("The cats sat on the mat.").ids)
