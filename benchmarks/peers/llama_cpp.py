"""Time `llama-server` on the same model and prompts as ours, in float32: TASK {short,long}."""

import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import gguf
import psutil
import requests
import torch
from safetensors.torch import load_file

from benchmarks import timing
from benchmarks.timing import WORKLOADS, Workload


def convert(workload: Workload) -> Path:
    """Enough of llama.cpp's converter for SmolLM2. Its packages leave that script out."""
    config, tokeniser = workload.read("model/config"), workload.read("model/tokenizer")["model"]
    writer = gguf.GGUFWriter(path := workload.folder / "model.gguf", "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_parameters"]["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(tokeniser["vocab"], key=tokeniser["vocab"].get))
    writer.add_token_merges(list(map(" ".join, tokeniser["merges"])))
    writer.add_eos_token_id(config["eos_token_id"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weight in load_file(workload.model / "model.safetensors").items():
        if "q_proj" in name or "k_proj" in name:  # It rotates neighbours, not a head's two halves.
            halves = weight.unflatten(0, (-1, 2, config["head_dim"] // 2))
            weight = halves.transpose(1, 2).reshape(weight.shape)
        writer.add_tensor(names.get_name(name, [".weight"]), weight.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def main(task: str, workload: Workload) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    slots = min(len(workload.prompts(task)), 32) if task == "decoding" else 32
    room = slots * (max(map(len, workload.prompts(task))) + workload.new_tokens + 1)
    command = ["llama-server", "-m", convert(workload), "--port", port, "-np", slots, "-c", room]
    command += ["-t", torch.get_num_threads(), "--cache-ram", 0]
    server = psutil.Popen(list(map(str, command)), stderr=subprocess.DEVNULL)
    settings, url = workload.read("model/generation_config"), f"http://127.0.0.1:{port}"
    web = requests.Session()
    web.trust_env = False  # No proxy.

    def ready() -> bool:
        with suppress(requests.ConnectionError):
            return web.get(f"{url}/health").ok
        return False

    def generate(prompts: list[list[int]], samples: int) -> list[list[int]]:
        request = {
            "prompt": prompts,
            "n_predict": workload.new_tokens,
            "n_cmpl": samples or 1,
            "samplers": ["top_k", "temperature", "top_p"],
            "top_k": 100 if samples else 1,
            "temperature": timing.BEST_OF_TEMPERATURE,
            "top_p": timing.TOP_P,
            "logit_bias": [[each, False] for each in settings["suppress_tokens"]],
            "cache_prompt": False,  # Or it would remember the timing before.
            "return_tokens": True,
        }
        answer = web.post(f"{url}/completion", json=request)
        answer.raise_for_status()
        end = settings["eos_token_id"]
        return [[each for each in reply["tokens"] if each != end] for reply in answer.json()]

    try:
        while server.poll() is None and not ready():
            time.sleep(0.1)
        timing.time_generation(generate, task, workload)
    finally:
        server.kill()


if __name__ == "__main__":
    main(sys.argv[1], WORKLOADS[sys.argv[2]])
