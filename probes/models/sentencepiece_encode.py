# /// script
# [tool.leakmatrix]
# operation = "text encoded and decoded"
# devices = ["cpu"]
# applies-to = ["sentencepiece"]
# ///
"""Encodes a sentence with a small character model, and decodes it again."""

import io
from typing import Any

import sentencepiece


def setup(ctx: Any) -> Any:
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["the cat sat on the mat"] * 20),
        model_writer=model,
        model_type="char",
        vocab_size=13,
        minloglevel=2,
    )
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


def step(processor: Any) -> None:
    processor.decode(processor.encode("the cat sat"))
