"""`make test-gpu`. Skipped without a GPU, unless REHEARSE_GPU is set: then the CPU stands in."""

import math
import os
import sys
from unittest import mock

import pytest
import torch
from tiny_lm import save_tiny_lm, start
from torch.testing import assert_close
from toys import PARAMS, REWARDED, changed, chatter, game, network, random_rows

from posterior_gan.networks.decoding import decode
from posterior_gan.networks.hardware import claim_hardware
from posterior_gan.networks.rows import nll
from posterior_gan.training.checkpoints import Checkpoint
from posterior_gan.training.likelihood import COLUMNS

GPU = "cuda" if torch.cuda.is_available() else "cpu"
needs_gpu = pytest.mark.skipif(GPU == "cpu", reason="needs a GPU")
pytestmark = [] if os.environ.get("REHEARSE_GPU") else needs_gpu


@pytest.mark.parametrize("method", ["greedy", "beam", "sample"])
def test_the_gpu_agrees_with_the_cpu(method):
    each, source, noise = network(), random_rows(40), torch.rand(40, 8)
    settings, results = changed(PARAMS.generate, method=method), []
    for device in ("cpu", GPU):
        each.place(claim_hardware(device, "float32"))
        words = source.to(each.device)
        said = decode(each, each.encode(words), noise.to(each.device), settings)
        results.append((nll(each, words, words).cpu(), said[:, :3].cpu()))
    assert_close(*results, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("name", ["seq2seq_control", *REWARDED])
def test_each_system_trains_resumes_and_never_waits_for_the_host(tmp_path, name):
    triples, words = chatter(40)
    alone, stopped, trainer = (
        game(name, triples, words, hardware=claim_hardware(GPU, "auto")) for _ in range(3)
    )
    alone.train(name, triples)
    checkpoint, step = Checkpoint(tmp_path / "run.pt", 0), stopped.generator_step
    stopped.generator_step = lambda update: step(update) if update < 3 else sys.exit()
    with pytest.raises(SystemExit):
        stopped.train(name, triples, checkpoint)
    with mock.patch.object(trainer, "generator_step", wraps=trainer.generator_step) as steps:
        curves = trainer.train(name, triples, checkpoint)
    assert [call.args[0] for call in steps.call_args_list] == [3, 4, 5]
    assert all(math.isfinite(value) for _, _, value in curves.points)
    rounding = 0 if GPU == "cpu" else 1e-3  # A GPU adds in no fixed order.
    assert_close(
        trainer.generator.state_dict(), alone.generator.state_dict(), atol=rounding, rtol=0
    )
    if GPU == "cpu":
        return
    torch.cuda.set_sync_debug_mode("error")
    try:
        trainer.generator_step(0)
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize("method", ["greedy", "beam", "sample"])
def test_a_causal_model_on_the_gpu_agrees_with_the_cpu(tmp_path, method):
    save_tiny_lm(tmp_path)
    source, noise, results = random_rows(12, size=200), torch.rand(12, 3), []
    for device in ("cpu", GPU):
        each = start(tmp_path, hardware=claim_hardware(device, "float32"), trains=False).network
        words, settings = source.to(each.device), changed(PARAMS.generate, method=method)
        said = decode(each, each.encode(words), noise.to(each.device), settings)
        results.append((nll(each, words, words).cpu(), said.cpu()))
    assert_close(*results, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("lora", [None, 2])
@pytest.mark.parametrize("name", ["seq2seq_control", *REWARDED])
def test_each_system_trains_a_causal_model(tmp_path, name, lora):
    save_tiny_lm(tmp_path)
    (triples, words), hardware = chatter(16), claim_hardware(GPU, "auto")
    networks = {role: start(tmp_path, role, lora, hardware).network for role in COLUMNS}
    trainer = game(name, triples, words, networks, hardware=hardware, updates=3, batch=8)
    curves = trainer.train(name, triples, Checkpoint(tmp_path / "run.pt", 0))
    first, last = curves.values("valid_perplexity")
    assert math.isfinite(last) and last != first


@needs_gpu
def test_the_papers_largest_batch_fits_in_12_gb():
    shape, size = PARAMS.paper.model.model_dump(), 50_005
    triples, words = chatter(256)
    for column, length in (("query", 82), ("response", 41), ("future", 82)):
        ids = torch.randint(5, size, (256 * length,)).numpy()
        getattr(triples, column).__init__(ids, torch.full((256,), length).numpy())
    networks = {role: network(size, **shape) for role in ("generator", "forward", "backward")}
    hardware = claim_hardware("cuda", "auto")
    trainer = game("posterior_gan", triples, words, networks, hardware=hardware, batch=256)
    torch.cuda.reset_peak_memory_stats()
    trainer.generator_step(5)
    trainer.discriminator_step(0)
    assert torch.cuda.max_memory_allocated() < 11 * 2**30
