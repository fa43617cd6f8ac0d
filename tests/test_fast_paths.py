"""Each shortcut in running a network gives what the plain computation gives."""

from itertools import accumulate
from unittest import mock

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from tiny_lm import save_tiny_lm, start
from torch.nn import functional
from torch.testing import assert_close
from toys import PARAMS, changed, network, random_rows

from posterior_gan.common.errors import UserError
from posterior_gan.networks import choice, decoding, generation, linear
from posterior_gan.networks.causal import blocks, checks, packing, scoring, steps, weights
from posterior_gan.networks.hardware import Hardware
from posterior_gan.networks.lstm import seq2seq
from posterior_gan.networks.rows import nll
from posterior_gan.text.encoded import Sequences
from posterior_gan.text.vocabulary import END, PAD

SEQUENCES = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=12), min_size=1, max_size=9)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return save_tiny_lm(tmp_path_factory.mktemp("base"))


@given(SEQUENCES, st.integers(0, 30), st.integers(1, 30))
def test_each_packed_token_sees_its_own_sequence_in_order(sequences, width, at_once):
    with mock.patch.object(packing, "_BALANCED_WIDTH", width):
        packs = list(packing.pack(sequences, at_once))
    assert sorted(number for each in packs for number in each.paths) == [*range(len(sequences))]
    for each in packs:
        shape, places = packing.deal(each.trees)
        positions = np.zeros(shape, np.int64)
        positions.flat[places] = each.positions
        sees = torch.block_diag(*packing.ancestors(torch.from_numpy(positions)))
        for number, path in each.paths.items():
            assert [each.tokens[at] for at in path] == sequences[number]
            assert sees[places[path[-1]]].nonzero()[:, 0].tolist() == places[path].tolist()
            assert [each.positions[at] for at in path] == [*range(len(path))]


def test_the_prompts_of_a_dialogue_cost_as_much_as_the_last():
    prompts = list(accumulate([[turn] * 40 for turn in range(20)]))
    (only,) = packing.pack(prompts[::-1], at_once=100)
    assert only.tokens == prompts[-1]


@given(SEQUENCES, st.data())
@torch.no_grad()
def test_rows_keep_their_own_past_however_they_are_dropped_and_copied(base, prompts, data):
    model = start(base, trains=False).network.model
    source = [at for at in range(len(prompts)) for _ in range(2)]
    texts = [prompts[at] for at in source]
    with mock.patch.object(steps, "_ROOM", 2):
        running = steps.Steps(model, texts)
        for step in range(4):
            same = [[at for at, each in enumerate(source) if each == own] for own in source]
            rows = [data.draw(st.sampled_from(each)) for each in same]
            rows = data.draw(st.permutations(rows))[: max(len(rows) - step, 1)]
            running.keep(torch.tensor(rows))
            running.append(torch.arange(len(rows)))
            texts = [[*texts[row], at] for at, row in enumerate(rows)]
            source = [source[row] for row in rows]
    expected = [model.base_model(torch.tensor([ids])).last_hidden_state[0, -1] for ids in texts]
    assert_close(running.states, torch.stack(expected), atol=1e-4, rtol=1e-4)


def test_a_model_with_attention_of_its_own_still_decodes(tmp_path):
    ours = start(save_tiny_lm(tmp_path, kind=transformers.FalconConfig), trains=False)
    model, prompts = ours.network.model, [[9, 8, 7, 6], [9, 8], [5]]
    assert not blocks.takes_several(model)
    running = steps.Steps(model, prompts)
    running.append(torch.tensor([4, 4, 4]))
    for ids, found in zip(prompts, running.states, strict=True):
        plain = model.base_model(torch.tensor([[*ids, 4]])).last_hidden_state[0, -1]
        assert_close(found, plain, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("method", ["greedy", "sample"])
def test_replies_that_go_on_in_a_later_batch_are_the_same(base, monkeypatch, method):
    ours = start(base, trains=False, max_response=30)
    ours.network.never_said[ours.network.template.end] = 3.0
    prompts = Sequences.of(ours.codec.encode([f"{at} tea"], "prompt") for at in range(40))
    settings = changed(PARAMS.generate, method=method, no_repeat=2)
    expected = generation.respond_in_ids(ours, prompts, settings, 0)
    monkeypatch.setattr(ours.network, "tokens_at_once", 400)
    monkeypatch.setattr(generation, "_STRAGGLERS", 2)
    monkeypatch.setattr(generation, "_LOOK_EVERY", 2)
    with mock.patch.object(decoding, "stream", wraps=decoding.stream) as stream:
        assert generation.respond_in_ids(ours, prompts, settings, 0) == expected
    assert any(call.args[4].shape[1] for call in stream.call_args_list)
    assert all(PAD not in ids and (ids[-1] == END or len(ids) == 30) for ids in expected)


@pytest.mark.parametrize(("kept", "runs"), [(2**31, [1, 1]), (80 * 32 * 9, [2, 1]), (0, [2, 2])])
def test_only_as_many_layers_are_run_again_as_memory_asks(base, monkeypatch, kept, runs):
    monkeypatch.setattr(scoring, "_CPU_KEPT", kept)
    model, calls = start(base).network.model, []
    for at, layer in enumerate(model.base_model.layers):
        layer.mlp.register_forward_pre_hook(lambda *_, at=at: calls.append(at))
    scoring.log_probs(model, [list(range(10))], [[9]]).sum().backward()
    assert [calls.count(0), calls.count(1)] == runs


@pytest.mark.skipif(linear._KIND not in ("AVX2", "AVX512"), reason="needs an x86 CPU")
@pytest.mark.parametrize("kind", ["AVX2", "AVX512"])
@pytest.mark.parametrize("rows", [1, 3, 20, 40])
@torch.no_grad()
def test_a_decoders_layer_is_the_usual_one_at_every_call(monkeypatch, kind, rows):
    monkeypatch.setattr(linear, "_KIND", kind)
    weight, bias, inputs = torch.randn(24, 16), torch.randn(24), torch.randn(1, rows, 16)
    layer = linear.stepwise(weight, bias, 40)
    for _ in range(linear._REPAID + 2):
        assert_close(layer(inputs), functional.linear(inputs, weight, bias), atol=1e-4, rtol=1e-4)


@pytest.mark.skipif(linear._KIND not in ("AVX2", "AVX512"), reason="needs an x86 CPU")
@torch.no_grad()
def test_int8_is_close_despite_huge_inputs_and_a_token_depends_on_no_other(monkeypatch):
    monkeypatch.setattr(linear, "_KIND", "AVX2")
    weight, bias, inputs = torch.randn(96, 128), torch.randn(96), torch.randn(1, 9, 128)
    inputs[:, :, 5] *= 300
    inputs[0, 0] *= 1000
    inputs[0, 1] = 0
    weight[7] = 1
    layer, plain = linear.in_int8(weight, bias), functional.linear(inputs, weight, bias)
    errors = (layer(inputs) - plain).norm(dim=2) / plain.norm(dim=2)
    assert 0 < errors.max() < 0.04
    assert_close(layer(inputs[:, 3:5]), layer(inputs)[:, 3:5], atol=0.1, rtol=0)
    assert linear.in_int8(weight[:, :100], bias) is None


@given(st.floats(0.05, 0.99), st.integers(1, 60), st.integers(0, 99))
def test_the_nucleus_is_that_of_a_whole_sort(top_p, few, seed):
    logits = torch.randn(4, 50, generator=torch.Generator().manual_seed(seed), dtype=torch.double)
    probs = (logits * torch.arange(1, 5)[:, None]).softmax(1)
    likelier = (probs[:, None] * (probs[:, None] > probs[:, :, None])).sum(2)
    with mock.patch.object(choice, "_LIKELIEST", few):
        assert_close(choice.nucleus(probs, top_p), probs * (likelier < top_p))


def test_the_lstms_attention_in_parts_has_the_same_values_and_gradients(monkeypatch):
    lstm, words, found = network(), random_rows(9), []
    for at_once in (2**21, 1):
        monkeypatch.setattr(seq2seq, "_SUMS_AT_ONCE", at_once)
        loss = nll(lstm, words, words).sum()
        found.append((loss, torch.autograd.grad(loss, list(lstm.parameters()))))
    assert_close(*found, atol=1e-4, rtol=1e-4)


def test_a_gpu_is_given_its_weights_directly_and_no_code_is_fetched_for_it(base):
    loader = transformers.AutoModelForCausalLM
    loaded = loader.from_pretrained(base, output_loading_info=True)
    with mock.patch.object(loader, "from_pretrained", return_value=loaded) as load:
        weights.load_weights(base, torch.device("cuda", 1))
    assert load.call_args.kwargs["device_map"] == torch.device("cuda", 1)
    assert (
        load.call_args.kwargs["use_kernels"] is load.call_args.kwargs["trust_remote_code"] is False
    )


def test_an_adapter_that_the_host_could_not_merge_is_refused_before_training(base, monkeypatch):
    config, gpu = checks.read_config("tiny", base), Hardware(torch.device("cuda"), True)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: mock.Mock(total_memory=1e9))
    monkeypatch.setattr(checks.psutil, "virtual_memory", lambda: mock.Mock(total=1000))
    checks.check_memory("tiny", config, gpu, "training")
    with pytest.raises(UserError, match=r"merging its adapter .* the host has"):
        checks.check_memory("tiny", config, gpu, "training an adapter")
