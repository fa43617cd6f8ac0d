"""Time one task with TRL or transformers, on the same model and text as ours: TASK {short,long}."""

import sys
import tempfile
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, TrainerCallback

from benchmarks import timing
from benchmarks.timing import DEVICE, WORKLOADS, Workload
from posterior_gan.networks.hardware import claim_hardware
from posterior_gan.text.conversation import Prompt
from posterior_gan.text.triples import read_triples
from posterior_gan.trl import future_reward


class _Clock(TrainerCallback):
    def __init__(self) -> None:
        self.ends: list[float] = []

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.ends.append(timing.now())

    on_train_begin = on_step_end


def reward(workload: Workload) -> None:
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    triples = read_triples(workload.folder / "reward.parquet")
    rows = [{"prompt": Prompt(t.query_text).messages(), "future": t.future_text} for t in triples]
    size, clock = len(rows) * timing.SAMPLES, _Clock()
    settings = GRPOConfig(
        **_training(workload),
        per_device_train_batch_size=size,
        num_generations=timing.SAMPLES,
        max_completion_length=workload.new_tokens,
        temperature=timing.TEMPERATURE,
        beta=0.05,
    )
    GRPOTrainer(
        str(workload.model),
        future_reward(workload.model),
        settings,
        train_dataset=Dataset.from_list(rows),
        processing_class=_tokeniser(workload),
        callbacks=[clock],
    ).train()
    timing.report(size, clock.ends)


def likelihood(workload: Workload) -> None:
    """One step on the same pieces of dialogue, packed, counting the same tokens."""
    from datasets import Dataset
    from trl import SFTConfig, SFTTrainer

    pieces, clock = workload.read("pieces"), _Clock()
    # Without flash attention, a row's cost is the square of its length. So rows are short.
    on_gpu, count = DEVICE.type == "cuda", len(pieces["ids"])
    settings = SFTConfig(
        **_training(workload),
        per_device_train_batch_size=count if on_gpu else 1,
        gradient_accumulation_steps=1 if on_gpu else count,
        packing=True,
        max_length=max(384, *map(len, pieces["ids"])),
        completion_only_loss=True,
    )
    data = Dataset.from_dict({"input_ids": pieces["ids"], "completion_mask": pieces["learnt"]})
    SFTTrainer(
        str(workload.model),
        settings,
        train_dataset=data,
        processing_class=_tokeniser(workload),
        callbacks=[clock],
    ).train()
    timing.report(sum(map(sum, pieces["learnt"])), clock.ends)


def generation(task: str, workload: Workload) -> None:
    """In batches of like length, of the size that suits it best."""
    claim_hardware("auto", "float32")
    model: Any = AutoModelForCausalLM.from_pretrained(workload.model, dtype=torch.float32)
    model.to(DEVICE)
    tokeniser, rows = _tokeniser(workload), 256 if DEVICE.type == "cuda" else 32

    def generate(prompts: list[list[int]], samples: int) -> list[list[int]]:
        options: dict[str, Any] = {"max_new_tokens": workload.new_tokens}
        if samples:
            options |= {"do_sample": True, "num_return_sequences": samples, "top_k": 100}
            options |= {"temperature": timing.BEST_OF_TEMPERATURE, "top_p": timing.TOP_P}
        order = sorted(range(len(prompts)), key=lambda at: len(prompts[at]))
        size, said = rows // (samples or 1), dict[int, torch.Tensor]()
        for start in range(0, len(order), size):
            part = order[start : start + size]
            given = tokeniser.pad({"input_ids": [prompts[at] for at in part]}, return_tensors="pt")
            whole = model.generate(**given.to(DEVICE), **options)
            said |= zip(part, whole[:: samples or 1, given.input_ids.shape[1] :], strict=True)
        return [said[at][said[at] != tokeniser.eos_token_id].tolist() for at in sorted(said)]

    timing.time_generation(generate, task, workload)


def _training(workload: Workload) -> dict[str, Any]:
    return {
        "output_dir": tempfile.mkdtemp(dir=workload.folder),
        "max_steps": timing.ROUNDS,
        "use_cpu": DEVICE.type == "cpu",
        "bf16": claim_hardware("auto", "auto").bfloat16,
        "gradient_checkpointing": False,
        "save_strategy": "no",
        "report_to": "none",
    }


def _tokeniser(workload: Workload) -> Any:
    tokeniser = AutoTokenizer.from_pretrained(workload.model, padding_side="left")
    tokeniser.pad_token = tokeniser.pad_token or tokeniser.eos_token
    return tokeniser


if __name__ == "__main__":
    task, workload = sys.argv[1], WORKLOADS[sys.argv[2]]
    if task in ("decoding", "best_of"):
        generation(task, workload)
    else:
        {"reward": reward, "likelihood": likelihood}[task](workload)
