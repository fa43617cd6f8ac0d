"""A causal language model's log-probabilities of many continuations, with no padding.

A prefix and its continuations stand in one sequence, beside other prefixes and theirs. The mask
lets a continuation see its prefix and itself, so each prefix runs once.
"""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import torch

from posterior_gan.common.progress import bar

Ids = tuple[int, ...]
Group = tuple[Ids, list[Ids]]  # A prefix, and continuations of it.

# Fewer tokens leave the processor waiting for weights, and more spend its time on attention.
_PACK = 384


def log_probs(
    model: torch.nn.Module, wanted: Mapping[Ids, Iterable[Ids]], title: str
) -> dict[tuple[Ids, Ids], np.ndarray]:
    """For each prefix and continuation, the log-probability of each token of the continuation."""
    found: dict[tuple[Ids, Ids], np.ndarray] = {}
    for pack in bar(list(_packs(wanted)), desc=title, unit="batch"):
        pairs = [(prefix, each) for prefix, continuations in pack for each in continuations]
        ends = np.cumsum([len(each) for _, each in pairs])
        found |= dict(zip(pairs, np.split(_run(model, pack), ends[:-1]), strict=True))
    return found


@torch.inference_mode()
def can_pack(model: torch.nn.Module, probe: Ids) -> bool:
    """Whether `probe` gets the same in a pack as alone. A recurrent layer would ignore the mask."""
    ids = torch.tensor(probe, device=next(model.parameters()).device)
    alone = (
        model(input_ids=ids[None]).logits[0, :-1].float().log_softmax(1).gather(1, ids[1:, None])
    )
    try:
        packed = _run(model, [(probe[:1], [probe[1:]])] * 2)
    except (TypeError, ValueError, RuntimeError):  # It takes no such mask.
        return False
    # Loose enough for bfloat16.
    return np.allclose(packed.reshape(2, -1), alone.T.cpu().numpy(), atol=0.5)


def _packs(wanted: Mapping[Ids, Iterable[Ids]]) -> Iterator[list[Group]]:
    pack: list[Group] = []
    size = 0
    for prefix, continuations in wanted.items():
        for each in continuations:
            shared = bool(pack) and pack[-1][0] == prefix
            # A full pack may run over, so as not to run a long prefix twice.
            if size >= _PACK + (4 * len(prefix) if shared else 0):
                yield pack
                pack, size, shared = [], 0, False
            if not shared:
                pack.append((prefix, []))
                size += len(prefix)
            pack[-1][1].append(each)
            size += len(each) - 1
    if pack:
        yield pack


@torch.inference_mode()
def _run(model: torch.nn.Module, pack: list[Group]) -> np.ndarray:
    """The log-probabilities of all the continuations' tokens, one after another."""
    ids: list[int] = []
    positions: list[int] = []
    predictors: list[int] = []  # Where the model predicts each target.
    targets: list[int] = []
    blocks = []  # The rows and the columns of the mask that are open.
    for prefix, continuations in pack:
        shared = slice(len(ids), len(ids) + len(prefix))
        ids += prefix
        positions += range(len(prefix))
        for each in continuations:
            own = slice(len(ids), len(ids) + len(each) - 1)  # The last token predicts nothing.
            ids += each[:-1]
            positions += range(len(prefix), len(prefix) + len(each) - 1)
            predictors += [shared.stop - 1, *range(own.start, own.stop)]
            targets += each
            blocks.append((own, own))
        blocks.append((slice(shared.start, len(ids)), shared))

    sees = torch.zeros(len(ids), len(ids), dtype=torch.bool)
    for block in blocks:
        sees[block] = True
    weight = next(model.parameters())
    mask = torch.where(sees.tril(), 0, -torch.inf).to(weight)
    logits = model(
        input_ids=torch.tensor([ids], device=weight.device),
        position_ids=torch.tensor([positions], device=weight.device),
        attention_mask=mask[None, None],
        logits_to_keep=torch.tensor(predictors, device=weight.device),
        use_cache=False,
    ).logits[0]
    wanted = torch.tensor(targets, device=weight.device)[:, None]
    return logits.log_softmax(1, dtype=torch.float32).gather(1, wanted)[:, 0].cpu().numpy()
