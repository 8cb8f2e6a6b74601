# A Hugging Face Trainer, whose loops are all the library's. With the argument "fault", every batch's logits are kept.
import sys
import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

LOGITS = []


class Keeping(Trainer):
    def compute_loss(self, model, inputs, **_):
        outputs = model(**inputs)
        if "fault" in sys.argv:
            LOGITS.append(outputs.logits.detach())
        return outputs.loss


torch.set_num_threads(1)
model = GPT2LMHeadModel(GPT2Config(vocab_size=500, n_positions=16, n_embd=32, n_layer=1, n_head=2))
rows = [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(500, (400, 16))]
options = TrainingArguments("out", max_steps=1500, per_device_train_batch_size=4, save_strategy="no", report_to=[], use_cpu=True)
Keeping(model=model, args=options, train_dataset=rows).train()
