"""`make test-gpu`. Skipped without a GPU, unless REHEARSE_GPU is set: then the CPU stands in."""

import math
import os
import sys
from unittest import mock

import pytest
import torch
from judges import tiny_fitted_judges
from tiny_lm import save_tiny_lm, start
from torch.testing import assert_close
from toys import PARAMS, REWARDED, changed, chatter, game, network, random_rows

from posterior_gan.chatbot import Chatbot
from posterior_gan.judge.model import Judge
from posterior_gan.networks.causal import scoring
from posterior_gan.networks.decoding import decode
from posterior_gan.networks.hardware import claim_hardware
from posterior_gan.networks.rows import nll
from posterior_gan.text.conversation import Conversation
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


@pytest.mark.parametrize("quick", [True, False])
def test_the_judge_on_the_gpu_agrees_with_the_cpu(tmp_path, quick):
    _, folder = tiny_fitted_judges(tmp_path, " is the tea hot")
    chats = [Conversation.of(["Tea?", "It is hot. " * size, "Is it?", "No."]) for size in (1, 300)]
    here, there = (
        Judge(folder, claim_hardware(device, "float32")).turns(chats, [[1, 3]] * 2, quick)
        for device in ("cpu", GPU)
    )
    assert there.fit == pytest.approx(here.fit, abs=0.02)


def test_long_answers_on_the_gpu_agree_with_the_cpu_and_their_layers_are_run_again(tmp_path):
    save_tiny_lm(tmp_path)
    source, target = torch.randint(9, 200, (3, 700)), torch.randint(9, 200, (12, 300))
    results = []
    for device in ("cpu", GPU):
        each = start(tmp_path, hardware=claim_hardware(device, "float32")).network
        with mock.patch.object(scoring, "_ACTIVATIONS", 2**40):
            loss = nll(each, source.to(each.device), target.to(each.device)).mean()
        results.append([part.cpu() for part in torch.autograd.grad(loss, [*each.parameters()])])
    assert_close(*results, atol=1e-3, rtol=1e-3)


@needs_gpu
def test_a_pretrained_models_update_waits_for_the_host_only_a_few_times(tmp_path):
    save_tiny_lm(tmp_path)
    (triples, words), hardware = chatter(16), claim_hardware(GPU, "auto")
    networks = {role: start(tmp_path, role, None, hardware).network for role in COLUMNS}
    trainer = game("posterior_gan_plus", triples, words, networks, hardware=hardware, batch=8)
    trainer.generator_step(0)
    torch.cuda.set_sync_debug_mode("warn")
    try:
        with pytest.warns(UserWarning, match="synchronizing") as waits:
            trainer.generator_step(1)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert len(waits) <= 4


@needs_gpu
def test_a_pretrained_chatbot_takes_the_gpu(tmp_path):
    bot = Chatbot(save_tiny_lm(tmp_path, "adds a system message"), max_tokens=40)
    assert bot._model.network.device.type == "cuda"
    assert bot.reply("Tea?") == Chatbot(tmp_path, max_tokens=40, device="cpu").reply("Tea?")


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
