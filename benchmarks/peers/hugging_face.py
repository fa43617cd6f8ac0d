"""Time one task with TRL or plain transformers, on the same model and text as ours: TASK."""

import json
import sys
import tempfile
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, TrainerCallback

from benchmarks import timing
from benchmarks.timing import DEVICE, LM, LM_DATA
from posterior_gan.networks.hardware import claim_hardware
from posterior_gan.text.conversation import Prompt
from posterior_gan.text.triples import read_triples
from posterior_gan.trl import future_reward


class _Clock(TrainerCallback):
    def __init__(self) -> None:
        self.ends: list[float] = []

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.ends.append(timing.now())

    def report(self, items_a_step: float) -> None:
        timing.report(items_a_step * (len(self.ends) - 1), self.ends[-1] - self.ends[0])


def lm_reward() -> None:
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    triples = read_triples(LM_DATA / "reward.parquet")
    rows = [{"prompt": Prompt(t.query_text).messages(), "future": t.future_text} for t in triples]
    size, clock = timing.QUERIES * timing.SAMPLES, _Clock()
    settings = GRPOConfig(
        **_training(1 + timing.LM_STEPS),
        per_device_train_batch_size=size,
        num_generations=timing.SAMPLES,
        max_completion_length=timing.NEW_TOKENS,
        temperature=timing.TEMPERATURE,
        beta=0.05,
    )
    GRPOTrainer(
        str(LM),
        future_reward(LM),
        settings,
        train_dataset=Dataset.from_list(rows),
        processing_class=_tokeniser(),
        callbacks=[clock],
    ).train()
    clock.report(size)


def lm_likelihood() -> None:
    """On the same pieces of dialogue, in batches of like length, counting the same tokens."""
    from datasets import Dataset
    from trl import SFTConfig, SFTTrainer

    pieces, clock = json.loads((LM_DATA / "pieces.json").read_bytes()), _Clock()
    steps = len(pieces["ids"]) // timing.DIALOGUES
    settings = SFTConfig(
        **_training(1 + steps),
        per_device_train_batch_size=timing.DIALOGUES,
        train_sampling_strategy="group_by_length",
        # On a CPU, eager attention is a tenth faster here, and slower for GRPO.
        model_init_kwargs={"attn_implementation": "eager" if DEVICE.type == "cpu" else "sdpa"},
    )
    data = Dataset.from_dict({"input_ids": pieces["ids"], "completion_mask": pieces["learnt"]})
    settings.completion_only_loss = True
    SFTTrainer(
        str(LM), settings, train_dataset=data, processing_class=_tokeniser(), callbacks=[clock]
    ).train()
    clock.report(sum(map(sum, pieces["learnt"])) / steps)


def lm_decoding() -> None:
    """In batches of like length, of the size that suits it best."""
    claim_hardware("auto", "float32")
    model: Any = AutoModelForCausalLM.from_pretrained(LM, dtype=torch.float32)
    model.to(DEVICE)
    tokeniser, size = _tokeniser(), 256 if DEVICE.type == "cuda" else 32

    def decode(queries: list[list[str]]) -> None:
        ordered = sorted(queries, key=lambda turns: sum(map(len, turns)))
        for start in range(0, len(ordered), size):
            conversations = [Prompt(turns).messages() for turns in ordered[start : start + size]]
            given = tokeniser.apply_chat_template(
                conversations, add_generation_prompt=True, padding=True, return_tensors="pt"
            ).to(DEVICE)
            tokeniser.batch_decode(model.generate(**given)[:, given["input_ids"].shape[1] :])

    timing.time_decoding(decode, json.loads((LM_DATA / "queries.json").read_bytes()), warmup=2)


def _training(steps: int) -> dict[str, Any]:
    return {
        "output_dir": tempfile.mkdtemp(dir=LM_DATA),
        "max_steps": steps,
        "use_cpu": DEVICE.type == "cpu",
        "bf16": claim_hardware("auto", "auto").bfloat16,
        "gradient_checkpointing": False,
        "save_strategy": "no",
        "report_to": "none",
    }


def _tokeniser() -> Any:
    """A turn ends with its line, and TRL takes the end of a completion from the tokeniser."""
    tokeniser = AutoTokenizer.from_pretrained(LM, padding_side="left")
    tokeniser.pad_token = tokeniser.eos_token
    tokeniser.eos_token_id = tokeniser("\n")["input_ids"][-1]
    return tokeniser


if __name__ == "__main__":
    globals()[sys.argv[1]]()
