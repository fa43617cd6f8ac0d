"""eole's trainer, of which only the steps are timed, and its inference engine: TASK PRECISION."""

import sys
from itertools import accumulate
from typing import Any

from eole.config.run import PredictConfig, TrainConfig
from eole.inference_engine import InferenceEnginePY
from eole.predict.greedy_search import GreedySearch
from eole.train_single import main as train
from eole.trainer import Trainer

from benchmarks import timing
from benchmarks.timing import BATCH, DEVICE, MOST_WORDS, REPLY_WORDS, ROUNDS, STEPS, WIDTH, WORK

_MODEL = str(WORK.absolute() / "eole_model")  # A relative path could be taken for a hub name.
_GPUS = [0] if DEVICE.type == "cuda" else []


def likelihood(dtype: str) -> None:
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
            "train_steps": ROUNDS * STEPS,
            "batch_type": "sents",
            "batch_size": BATCH,
            "bucket_size": BATCH,  # The file is already in batches of like length.
            "num_workers": 0,
            "optim": "adam",
            "learning_rate": 1e-4,
            "max_grad_norm": 2.0,
            "dropout": [0.0],
            "attention_dropout": [0.0],
            "compute_dtype": dtype,
            "use_amp": bool(_GPUS),  # On a CPU its bfloat16 is of the weights themselves.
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
    timing.report(STEPS * BATCH, [0, *accumulate(seconds)][::STEPS])


def decoding(dtype: str, as_used: bool) -> None:
    config = PredictConfig(
        model_path=_MODEL,
        src="unused",
        beam_size=1,
        top_k=1,  # Without it, eole runs its beam search with a beam of one.
        min_length=0 if as_used else REPLY_WORDS,
        max_length=MOST_WORDS if as_used else REPLY_WORDS,
        max_length_ratio=0,
        batch_type="sents",
        batch_size=timing.DECODING_BATCH,
        compute_dtype=dtype,
        self_attn_backend="pytorch",
        gpu_ranks=_GPUS,
    )
    engine, ends, advance = InferenceEnginePY(config), timing.TrueEnds(), GreedySearch.advance

    def end_on_time(search: Any, log_probs: Any, attention: Any) -> None:
        ends.force(log_probs, search.eos[0], search.original_batch_idx, len(search) - 1)
        advance(search, log_probs, attention)

    def decode(queries: list[str]) -> None:
        *_, replies = engine.infer_list(queries)
        if as_used:
            ends.check(sum(len(reply.split()) for (reply,) in replies), len(queries))

    if as_used:
        GreedySearch.advance = end_on_time
    timing.time_decoding(decode)


def main(task: str, precision: str) -> None:
    dtype = {"float32": "fp32", "bfloat16": "bf16"}[precision]
    if task == "likelihood":
        likelihood(dtype)
    else:
        decoding(dtype, as_used=task == "decoding_as_used")


if __name__ == "__main__":
    main(*sys.argv[1:])
