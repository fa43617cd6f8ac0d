"""`make test-gpu`. Skipped without a GPU."""

import math

import pytest
import torch
from torch.testing import assert_close
from toys import PARAMS, REWARDED, changed, chatter, game, network, random_rows

from posterior_gan.networks.decoding import decode
from posterior_gan.networks.hardware import choose_hardware
from posterior_gan.networks.rows import nll
from posterior_gan.training.checkpoints import Checkpoint

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("method", ["greedy", "beam", "sample"])
def test_the_gpu_agrees_with_the_cpu(method):
    each, source, noise = network(), random_rows(40), torch.rand(40, 8)
    settings, results = changed(PARAMS.generate, method=method), []
    for device in ("cpu", "cuda"):
        each.place(choose_hardware(device, "float32"))
        words = source.to(each.device)
        said = decode(each, each.encode(words), noise.to(each.device), settings)
        results.append((nll(each, words, words).cpu(), said[:, :3].cpu()))
    assert_close(*results, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("name", ["seq2seq_control", *REWARDED])
def test_each_system_trains_resumes_and_never_waits_for_the_host(tmp_path, name):
    triples, words = chatter(40)
    for _ in range(2):
        trainer = game(name, triples, words, hardware=choose_hardware("cuda", "auto"))
        curves = trainer.train(name, triples, Checkpoint(tmp_path / "run.pt", 0))
        assert all(math.isfinite(value) for _, _, value in curves.points)
    torch.cuda.set_sync_debug_mode("error")
    try:
        trainer.generator_step(0)
    finally:
        torch.cuda.set_sync_debug_mode("default")


def test_the_papers_largest_batch_fits_in_12_gb():
    shape, size = PARAMS.paper.model.model_dump(), 50_005
    triples, words = chatter(256)
    for column, length in (("query", 82), ("response", 41), ("future", 82)):
        ids = torch.randint(5, size, (256 * length,)).numpy()
        getattr(triples, column).__init__(ids, torch.full((256,), length).numpy())
    networks = {role: network(size, **shape) for role in ("generator", "forward", "backward")}
    hardware = choose_hardware("cuda", "auto")
    trainer = game("posterior_gan", triples, words, networks, hardware=hardware, batch=256)
    torch.cuda.reset_peak_memory_stats()
    trainer.generator_step(5)
    trainer.discriminator_step(0)
    assert torch.cuda.max_memory_allocated() < 11 * 2**30
