# A stage's deps name exactly the code that it imports, and tests/test_stages.py holds them to that.
stages:
  download:
    cmd: python -m stages.download
    params: [corpus, opensubtitles.release]
    outs: [data/download.json]
    deps:
      - data/${corpus}
      - stages/__init__.py
      - stages/download.py
      - posterior_gan/common
      - posterior_gan/corpus/dialogue.py
      - posterior_gan/corpus/downloads.py
      - posterior_gan/corpus/local.py
      - posterior_gan/corpus/public.py
      - posterior_gan/corpus/sources.py
      - posterior_gan/params

  triples:
    cmd: python -m stages.triples
    params: [corpus, split_seed, language, own, opensubtitles, "${preset}.triples"]
    # File by file, here and in embeddings. If a stage depends on one file of a tracked folder,
    # `dvc exp run` fails wherever the cache lacks that folder, as in a fresh clone.
    outs:
      - data/triples/train.parquet
      - data/triples/valid.parquet
      - data/triples/test.parquet
      - data/triples/vocabulary.json
      - data/triples/counts.json
    deps:
      - data/download.json
      - stages/__init__.py
      - stages/triples.py
      - posterior_gan/common
      - posterior_gan/corpus/dialogue.py
      - posterior_gan/corpus/downloads.py
      - posterior_gan/corpus/local.py
      - posterior_gan/corpus/opensubtitles.py
      - posterior_gan/corpus/own
      - posterior_gan/corpus/public.py
      - posterior_gan/corpus/readers.py
      - posterior_gan/corpus/sheets.py
      - posterior_gan/corpus/split.py
      - posterior_gan/corpus/store.py
      - posterior_gan/corpus/subtitles.py
      - posterior_gan/corpus/text.py
      - posterior_gan/corpus/tokens.py
      - posterior_gan/corpus/triples.py
      - posterior_gan/corpus/vocabulary.py
      - posterior_gan/params

  embeddings:
    cmd: python -m stages.embeddings
    params: [split_seed, language, "${preset}.embeddings"]
    outs:
      - data/embeddings/initial.npy
      - data/embeddings/vectors.parquet
      - data/embeddings/lexicon.json
      - data/embeddings/judge
    deps:
      - data/triples
      - data/vectors
      - stages/__init__.py
      - stages/embeddings.py
      - posterior_gan/common
      - posterior_gan/corpus/dialogue.py
      - posterior_gan/corpus/downloads.py
      - posterior_gan/corpus/embeddings.py
      - posterior_gan/corpus/local.py
      - posterior_gan/corpus/public.py
      - posterior_gan/corpus/readable.py
      - posterior_gan/corpus/store.py
      - posterior_gan/corpus/tokens.py
      - posterior_gan/corpus/vector_files.py
      - posterior_gan/corpus/vectors.py
      - posterior_gan/corpus/vocabulary.py
      - posterior_gan/evaluation/judge.py
      - posterior_gan/params

  pretrain:
    foreach: # Each network, and what it may start from.
      generator: data/embeddings/initial.npy
      forward: models/pretrained/generator
      backward: models/pretrained/generator
    do:
      cmd: ${launcher} -m stages.pretrain ${key}
      params:
        - corpus
        - seed
        - language
        - own.mask
        - device
        - precision
        - ${preset}.triples
        - ${preset}.model
        - ${preset}.pretrain
      outs:
        - models/pretrained/${key}
      plots:
        - metrics/curves/pretrain/${key}.csv:
            cache: false
            template: .dvc/plots/curves.json
            x: step
            y: value
      deps:
        - data/triples/train.parquet
        - data/triples/valid.parquet
        - data/triples/vocabulary.json
        - ${item}
        - stages/__init__.py
        - stages/pretrain.py
        - posterior_gan/common
        - posterior_gan/corpus/encoded.py
        - posterior_gan/corpus/vocabulary.py
        - posterior_gan/networks/folder.py
        - posterior_gan/networks/hardware.py
        - posterior_gan/networks/layers.py
        - posterior_gan/networks/seq2seq.py
        - posterior_gan/params
        - posterior_gan/training/batches.py
        - posterior_gan/training/checkpoints.py
        - posterior_gan/training/curves.py
        - posterior_gan/training/distributed.py
        - posterior_gan/training/learner.py
        - posterior_gan/training/likelihood.py

  adversarial:
    foreach: ${run}
    do:
      cmd: ${launcher} -m stages.adversarial ${item}
      params: [seed, device, precision, "${preset}.adversarial", "systems.${item}"]
      outs:
        - models/${item}
      plots:
        - metrics/curves/adversarial/${item}.csv:
            cache: false
            template: .dvc/plots/curves.json
            x: step
            y: value
      deps:
        - data/triples/train.parquet
        - data/triples/valid.parquet
        - models/pretrained
        - stages/__init__.py
        - stages/adversarial.py
        - posterior_gan/common
        - posterior_gan/corpus/encoded.py
        - posterior_gan/corpus/vocabulary.py
        - posterior_gan/networks/choice.py
        - posterior_gan/networks/classifier.py
        - posterior_gan/networks/decoding.py
        - posterior_gan/networks/folder.py
        - posterior_gan/networks/hardware.py
        - posterior_gan/networks/language_model.py
        - posterior_gan/networks/layers.py
        - posterior_gan/networks/seq2seq.py
        - posterior_gan/params
        - posterior_gan/systems.py
        - posterior_gan/training/adversarial.py
        - posterior_gan/training/batches.py
        - posterior_gan/training/checkpoints.py
        - posterior_gan/training/curves.py
        - posterior_gan/training/distributed.py
        - posterior_gan/training/health.py
        - posterior_gan/training/learner.py
        - posterior_gan/training/likelihood.py
        - posterior_gan/training/rewards

  generate:
    foreach: ${run}
    do:
      cmd: python -m stages.generate ${item}
      params: [seed, generate, evaluate, "${preset}.temperatures"]
      outs:
        - data/responses/${item}
      deps:
        - data/triples/${evaluate.split}.parquet
        - models/${item}
        - stages/__init__.py
        - stages/generate.py
        - posterior_gan/common
        - posterior_gan/corpus/encoded.py
        - posterior_gan/corpus/vocabulary.py
        - posterior_gan/networks/choice.py
        - posterior_gan/networks/decoding.py
        - posterior_gan/networks/folder.py
        - posterior_gan/networks/hardware.py
        - posterior_gan/networks/layers.py
        - posterior_gan/networks/seq2seq.py
        - posterior_gan/params
        - posterior_gan/training/batches.py
        - posterior_gan/training/distributed.py
        - posterior_gan/training/generation.py

  references:
    cmd: python -m stages.references
    params: [split_seed, language, evaluate, "${preset}.adversarial_success"]
    outs: [data/references]
    deps:
      - data/triples
      - data/embeddings
      - stages/__init__.py
      - stages/references.py
      - posterior_gan/common
      - posterior_gan/corpus/dialogue.py
      - posterior_gan/corpus/downloads.py
      - posterior_gan/corpus/encoded.py
      - posterior_gan/corpus/readable.py
      - posterior_gan/corpus/store.py
      - posterior_gan/corpus/vectors.py
      - posterior_gan/corpus/vocabulary.py
      - posterior_gan/evaluation/adversary.py
      - posterior_gan/evaluation/judge.py
      - posterior_gan/evaluation/lexical.py
      - posterior_gan/evaluation/names.py
      - posterior_gan/evaluation/references.py
      - posterior_gan/evaluation/scorer.py
      - posterior_gan/evaluation/scores.py
      - posterior_gan/evaluation/similarity.py
      - posterior_gan/networks/classifier.py
      - posterior_gan/networks/hardware.py
      - posterior_gan/networks/layers.py
      - posterior_gan/params
      - posterior_gan/training/batches.py
      - posterior_gan/training/distributed.py
      - posterior_gan/training/learner.py

  evaluate:
    foreach: ${run}
    do:
      cmd: python -m stages.evaluate ${item}
      params: [language, evaluate, "${preset}.adversarial_success"]
      outs:
        - data/scores/${item}
      deps:
        - data/triples
        - data/embeddings
        - data/references
        - data/responses/${item}
        - stages/__init__.py
        - stages/evaluate.py
        - posterior_gan/common
        - posterior_gan/corpus/dialogue.py
        - posterior_gan/corpus/downloads.py
        - posterior_gan/corpus/encoded.py
        - posterior_gan/corpus/readable.py
        - posterior_gan/corpus/store.py
        - posterior_gan/corpus/vectors.py
        - posterior_gan/corpus/vocabulary.py
        - posterior_gan/evaluation/adversary.py
        - posterior_gan/evaluation/judge.py
        - posterior_gan/evaluation/lexical.py
        - posterior_gan/evaluation/names.py
        - posterior_gan/evaluation/scorer.py
        - posterior_gan/evaluation/scores.py
        - posterior_gan/evaluation/similarity.py
        - posterior_gan/networks/classifier.py
        - posterior_gan/networks/hardware.py
        - posterior_gan/networks/layers.py
        - posterior_gan/params
        - posterior_gan/training/batches.py
        - posterior_gan/training/distributed.py
        - posterior_gan/training/learner.py

  report:
    cmd: python -m stages.report
    metrics:
      - metrics/summary.json: {cache: false}
    outs:
      - metrics/run.json: {cache: false}
      - metrics/significance.json: {cache: false}
      - metrics/temperatures.json: {cache: false}
      - reports
    deps:
      - params.yaml # All of it, so that any edit is checked.
      - data/triples
      - data/embeddings
      - data/references
      - data/scores
      - models/pretrained
      - metrics/curves
      - metrics/human
      - stages/__init__.py
      - stages/report.py
      - posterior_gan/common
      - posterior_gan/corpus/dialogue.py
      - posterior_gan/corpus/encoded.py
      - posterior_gan/corpus/readable.py
      - posterior_gan/corpus/store.py
      - posterior_gan/corpus/tokens.py
      - posterior_gan/corpus/triples.py
      - posterior_gan/corpus/vectors.py
      - posterior_gan/corpus/vocabulary.py
      - posterior_gan/evaluation/future_scores.py
      - posterior_gan/evaluation/lexical.py
      - posterior_gan/evaluation/names.py
      - posterior_gan/evaluation/report
      - posterior_gan/evaluation/results.py
      - posterior_gan/evaluation/scores.py
      - posterior_gan/evaluation/significance.py
      - posterior_gan/evaluation/similarity.py
      - posterior_gan/evaluation/tables.py
      - posterior_gan/networks/choice.py
      - posterior_gan/networks/decoding.py
      - posterior_gan/networks/folder.py
      - posterior_gan/networks/hardware.py
      - posterior_gan/networks/layers.py
      - posterior_gan/networks/seq2seq.py
      - posterior_gan/params
      - posterior_gan/training/batches.py
      - posterior_gan/training/checkpoints.py
      - posterior_gan/training/curves.py
      - posterior_gan/training/distributed.py
      - posterior_gan/training/generation.py
      - posterior_gan/training/learner.py
      - posterior_gan/training/likelihood.py
      - posterior_gan/training/rewards/base.py
      - posterior_gan/training/rewards/maths.py
      - posterior_gan/training/rewards/plus.py
      - posterior_gan/training/rewards/posterior.py
