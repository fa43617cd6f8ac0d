"""Pretrained models and the `fetch` command, with a mock for Hugging Face's client."""

import errno
import shutil
from pathlib import Path
from unittest import mock

import pytest
from huggingface_hub import constants, errors
from imports import ROOT
from projects import set_params

from posterior_gan.common.errors import UserError
from posterior_gan.common.hub import PINNED, fetch_model, is_available


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """`hub.fetched` lists what went over the network, and `hub.error` is what that raises."""
    state = mock.Mock(fetched=[], error=None, weights="model.safetensors")

    def snapshot_download(name, revision, cache_dir, local_files_only, **_):
        folder = cache_dir / name / str(revision)
        if not folder.exists():
            if local_files_only:
                raise errors.LocalEntryNotFoundError("not cached")
            if state.error:
                raise state.error
            state.fetched.append((name, revision))
            folder.mkdir(parents=True)
            (folder / state.weights).touch()
            (folder / "tokenizer.json").touch()
        return str(folder)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POSTERIOR_GAN_DOWNLOADS", str(tmp_path / "downloads"))
    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hf_home"))
    return state


def test_a_model_is_fetched_once_at_its_pinned_revision_unless_another_is_given(hub, tmp_path):
    name, pinned = next(iter(PINNED.items()))
    assert fetch_model(name) == fetch_model(name) != fetch_model(name, "v2")
    assert hub.fetched == [(name, pinned), (name, "v2")]
    assert fetch_model(name).is_relative_to(tmp_path / "downloads")


def test_hugging_faces_own_cache_is_used_unless_the_copy_is_to_be_carried(hub, monkeypatch):
    with monkeypatch.context() as unset:
        unset.delenv("POSTERIOR_GAN_DOWNLOADS")
        usual = fetch_model("some/model")
    assert usual.is_relative_to(Path.cwd() / "hf_home")
    assert (fetch_model("some/model"), len(hub.fetched)) == (usual, 1)
    assert is_available("some/model")
    assert fetch_model("some/model", portable=True).is_relative_to(Path.cwd() / "downloads")


@pytest.mark.parametrize(("given", "used"), [(30, 30), (1_500_000_000, 86_400)])
@pytest.mark.parametrize("call", [fetch_model, is_available])
def test_a_timeout_is_kept_up_to_a_day(hub, monkeypatch, call, given, used):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", given)
    with mock.patch("huggingface_hub.get_hf_file_metadata") as ask:
        assert call("some/model")
    timeouts = [each.kwargs["timeout"] for each in ask.call_args_list]
    assert {constants.HF_HUB_ETAG_TIMEOUT, *timeouts} == {used}


def test_a_folder_is_found_from_a_queued_experiment_and_never_fetched(hub, tmp_path, monkeypatch):
    (tmp_path / "workspace/my/model").mkdir(parents=True)
    monkeypatch.setenv("DVC_ROOT", str(tmp_path / "workspace"))
    assert fetch_model("my/model") == tmp_path / "workspace/my/model"
    assert not hub.fetched


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (errors.GatedRepoError("", response=mock.Mock()), "gated. Accept its terms"),
        (errors.RevisionNotFoundError("", response=mock.Mock()), "no revision v2"),
        (errors.RepositoryNotFoundError("", response=mock.Mock()), "neither a folder nor a model"),
        (errors.HFValidationError(), "neither a folder nor a model"),
        (errors.LocalEntryNotFoundError("offline"), "`posterior-gan fetch`.*downloads"),
        (ConnectionResetError(errno.ECONNRESET, "reset"), "`posterior-gan fetch`.*downloads"),
        (OSError(errno.ENOSPC, "No space left"), "No space left. Set POSTERIOR_GAN_DOWNLOADS"),
    ],
)
def test_a_failure_names_the_model_and_its_own_remedy(hub, error, advice):
    hub.error = error
    with pytest.raises(UserError, match=f"^some/model .*{advice}"):
        fetch_model("some/model", "v2")


def test_a_model_without_safetensors_is_refused(hub):
    hub.weights = "config.json"
    with pytest.raises(UserError, match="some/model has no safetensors"):
        fetch_model("some/model")


@pytest.mark.parametrize(
    ("preset", "judge", "expected"),
    [
        ("quick", None, []),
        ("laptop", "a/judge", [("a/judge", None), ("a/coherence", None)]),
        ("lm", None, [("a/model", "v2")]),
        ("lm", "a/judge", [("a/judge", None), ("a/coherence", None), ("a/model", "v2")]),
    ],
)
def test_fetch_gets_every_model_that_the_preset_needs(hub, cli, tmp_path, preset, judge, expected):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    changes = {
        f"{preset}.embeddings.source": "word2vec",
        f"{preset}.embeddings.judge": judge,
        "coherence.model": "a/coherence",
        "lm.model.name": "a/model",
        "lm.model.revision": "v2",
    }
    set_params(tmp_path, changes)
    printed = cli("fetch", "--corpus", "own", "--preset", preset).out
    assert Path(printed.strip()) == tmp_path / "downloads"
    assert hub.fetched == expected
