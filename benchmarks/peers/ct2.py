"""Time CTranslate2 on the same model and prompts as ours, in float32: TASK {short,long}."""

import sys

import ctranslate2
import torch
from transformers import AutoTokenizer

from benchmarks import timing
from benchmarks.timing import DEVICE, WORKLOADS, Workload


def main(task: str, workload: Workload) -> None:
    folder = str(workload.folder / "ct2")
    ctranslate2.converters.TransformersConverter(str(workload.model)).convert(folder, force=True)
    generator = ctranslate2.Generator(
        folder, DEVICE.type, compute_type="float32", intra_threads=torch.get_num_threads()
    )
    spell = AutoTokenizer.from_pretrained(workload.model).convert_ids_to_tokens
    settings = workload.read("model/generation_config")
    sampling = {
        "sampling_temperature": timing.BEST_OF_TEMPERATURE,
        "sampling_topp": timing.TOP_P,
        "sampling_topk": 100,  # So that it need not sort the vocabulary.
    }

    def generate(prompts: list[list[int]], samples: int) -> list[list[int]]:
        results = generator.generate_batch(
            list(map(spell, prompts)),
            max_batch_size=6 if samples else 32,
            max_length=workload.new_tokens,
            end_token=[settings["eos_token_id"]],
            suppress_sequences=[[each] for each in spell(settings["suppress_tokens"])],
            include_prompt_in_result=False,
            **(sampling | {"num_hypotheses": samples} if samples else {}),
        )
        return [each.sequences_ids[0] for each in results]

    timing.time_generation(generate, task, workload)


if __name__ == "__main__":
    main(sys.argv[1], WORKLOADS[sys.argv[2]])
