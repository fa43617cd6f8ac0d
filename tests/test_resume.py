"""An interrupted run ends exactly as one left alone."""

import errno
import os
import shutil
from pathlib import Path

import pytest
import torch
from toys import PARAMS, changed, chatter, game, network

from posterior_gan.common.errors import UserError
from posterior_gan.training.checkpoints import Checkpoint
from posterior_gan.training.learner import Learner
from posterior_gan.training.likelihood import pretrain

TRIPLES, WORDS = chatter(40)


def train(name, checkpoint):
    torch.manual_seed(0)
    roles = ("generator", "forward", "backward")
    networks = {role: network(len(WORDS), dropout=0.2) for role in roles}
    if name == "pretrain":
        settings = changed(PARAMS.quick.pretrain, batch=16, max_steps=9, log_every=4)
        curves = pretrain(
            networks["generator"], "generator", TRIPLES, TRIPLES, settings, 0, checkpoint
        )
    else:
        curves = game(name, TRIPLES, WORDS, networks).train(name, TRIPLES, checkpoint)
    return torch.cat([each.flatten() for each in networks["generator"].parameters()]), curves.points


def count_steps(monkeypatch, interrupt_at=None):
    taken, step = [], Learner.step

    def counted(*arguments):
        taken.append(step(*arguments))
        if len(taken) == interrupt_at:
            raise KeyboardInterrupt
        return taken[-1]

    monkeypatch.setattr(Learner, "step", counted)
    return taken


@pytest.mark.parametrize(
    ("name", "at"),
    [
        ("pretrain", 6),
        ("seq2seq_control", 5),
        pytest.param("posterior_gan", 4, id="in a discriminator step"),
        pytest.param("posterior_gan", 6, id="in a generator step"),
        pytest.param("adver_regs_mc", 4, id="in the warm-up"),
        ("adver_regs_partial", 11),
        ("dp_gan", 6),
        ("posterior_gan_plus", 3),
    ],
)
def test_resuming_gives_the_same_weights_and_curves(tmp_path, monkeypatch, name, at):
    all_steps = count_steps(monkeypatch)
    weights, curves = train(name, None)
    checkpoint = Checkpoint(tmp_path / "run.pt", seconds=0)
    monkeypatch.undo()
    count_steps(monkeypatch, interrupt_at=at)
    with pytest.raises(KeyboardInterrupt):
        train(name, checkpoint)
    monkeypatch.undo()
    later_steps = count_steps(monkeypatch)
    resumed_weights, resumed_curves = train(name, checkpoint)
    assert len(later_steps) <= len(all_steps) - at + 2
    assert torch.equal(resumed_weights, weights)
    assert resumed_curves == curves


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    checkpoint, writes = Checkpoint(tmp_path / "run.pt", seconds=0), []

    def fill_up(_):
        writes.append(1)
        if len(writes) == 4:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(UserError, match="No space left"):
        train("pretrain", checkpoint)
    assert checkpoint.load()["steps"] == 3
    assert not list(tmp_path.glob("*.draft"))
    assert torch.equal(train("pretrain", checkpoint)[0], train("pretrain", None)[0])


@pytest.mark.parametrize(("owner", "call"), [(os, "fsync"), (Path, "replace")])
def test_checkpoints_deleted_while_one_is_saved_stop_nothing(tmp_path, monkeypatch, owner, call):
    checkpoint, real = Checkpoint(tmp_path / "resume/run.pt", seconds=0), getattr(owner, call)

    def then_delete(*arguments):
        result = real(*arguments)
        shutil.rmtree(checkpoint.path.parent)
        return result

    monkeypatch.setattr(owner, call, then_delete)
    assert torch.equal(train("pretrain", checkpoint)[0], train("pretrain", None)[0])
    assert checkpoint.load() is None


def test_a_checkpoint_that_is_damaged_inside_a_tensor_is_refused(tmp_path):
    checkpoint = Checkpoint(tmp_path / "run.pt", seconds=0)
    size = checkpoint.save({"weights": torch.ones(10_000)})
    with checkpoint.path.open("r+b") as file:
        file.seek(size // 2)
        file.write(bytes(4096))
    with pytest.raises(UserError, match=r"run\.pt is damaged"):
        checkpoint.load()
