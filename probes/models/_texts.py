"""One WordPiece tokenizer: alone, and in front of a one-layer BERT with random weights."""

import tempfile
from typing import Any

WORDS = ["[PAD]", "[UNK]", "the", "cat", "sat", "on", "mat", "##s", "."]
POSITIONS = 64


def sentence(words: int) -> str:
    return " ".join(WORDS[2 + place % 5] for place in range(words))


def word_pieces() -> Any:
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    tokenizer = Tokenizer(models.WordPiece({word: place for place, word in enumerate(WORDS)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer


class Tokenizers:
    def __init__(self) -> None:
        tokenizer = word_pieces()
        self.kind, self.saved = type(tokenizer), tokenizer.to_str()

    def load(self) -> Any:
        tokenizer = self.kind.from_str(self.saved)
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # needed from 1.0

    def infer(self, model: Any, size: int) -> None:
        assert len(model.encode(sentence(size)).ids) == size

    def send_bad_input(self, model: Any) -> None:
        model.encode("half of a surrogate pair: \ud83d")


class Transformers:
    def __init__(self) -> None:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        config = transformers.BertConfig(
            vocab_size=len(WORDS),
            hidden_size=16,
            num_hidden_layers=1,
            num_attention_heads=2,
            intermediate_size=32,
            max_position_embeddings=POSITIONS,
        )
        self.transformers, self.folder = transformers, tempfile.mkdtemp()
        transformers.BertForSequenceClassification(config).save_pretrained(self.folder)
        transformers.PreTrainedTokenizerFast(tokenizer_object=word_pieces()).save_pretrained(self.folder)

    def load(self) -> Any:
        return self.transformers.pipeline("text-classification", model=self.folder, device="cpu")

    def infer(self, model: Any, size: int) -> None:
        assert len(model(sentence(size))) == 1

    def send_bad_input(self, model: Any) -> None:
        model(sentence(POSITIONS + 1))
