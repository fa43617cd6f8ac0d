"""eole's own trainer and inference engine. Only the time inside its training steps counts."""

import sys
from typing import Any

from eole.config.run import PredictConfig, TrainConfig
from eole.inference_engine import InferenceEnginePY
from eole.train_single import main as train
from eole.trainer import Trainer

from benchmarks import timing
from benchmarks.timing import BATCH, DEVICE, REPLY_WORDS, STEPS, WARMUP, WIDTH, WORK

_MODEL = str(WORK.absolute() / "eole_model")  # A relative path could be taken for a hub name.
_GPUS = [0] if DEVICE.type == "cuda" else []


def likelihood() -> None:
    vocabulary = str(WORK / "vocabulary.txt")
    rnn = {"rnn_type": "LSTM", "layers": 2, "hidden_size": WIDTH}
    config = TrainConfig(
        data={"all": {"path_src": f"{WORK}/source.txt", "path_tgt": f"{WORK}/target.txt"}},
        src_vocab=vocabulary,
        tgt_vocab=vocabulary,
        model={
            "architecture": "custom",
            "hidden_size": WIDTH,
            "input_feed": 0,
            "embeddings": {"word_vec_size": WIDTH},
            "encoder": rnn | {"encoder_type": "brnn"},
            "decoder": rnn | {"decoder_type": "rnn", "global_attention": "mlp"},
        },
        training={
            "model_path": _MODEL,
            "train_steps": WARMUP + STEPS,
            "batch_type": "sents",
            "batch_size": BATCH,
            "bucket_size": BATCH,  # The file is already in batches of like length.
            "num_workers": 0,
            "optim": "adam",
            "learning_rate": 1e-4,
            "max_grad_norm": 2.0,
            "dropout": [0.0],
            "attention_dropout": [0.0],
            "compute_dtype": "fp32",
            "gpu_ranks": _GPUS,
        },
    )
    seconds, untimed = [], Trainer._train_step

    def timed(*arguments: Any, **options: Any) -> None:
        start = timing.now()
        untimed(*arguments, **options)
        seconds.append(timing.now() - start)

    Trainer._train_step = timed
    train(config, 0 if _GPUS else -1)
    timing.report(STEPS * BATCH, sum(seconds[WARMUP:]))


def decoding() -> None:
    config = PredictConfig(
        model_path=_MODEL,
        src="unused",
        beam_size=1,
        min_length=REPLY_WORDS,
        max_length=REPLY_WORDS,
        max_length_ratio=0,
        batch_type="sents",
        batch_size=timing.DECODING_BATCH,
        compute_dtype="fp32",
        self_attn_backend="pytorch",
        gpu_ranks=_GPUS,
    )
    timing.time_decoding(InferenceEnginePY(config).infer_list)


if __name__ == "__main__":
    {"likelihood": likelihood, "decoding": decoding}[sys.argv[1]]()
