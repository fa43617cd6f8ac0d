# Each stage's script names the same inputs, and tests/test_stages.py holds both to its imports.
stages:
  settings:
    cmd: python -m stages.settings
    params: [run, "${preset}.systems", "${preset}.model"]
    outs:
      - data/systems.json
      - data/base.json
      - data/base: {cache: false, persist: true} # A link to a local base model, for DVC to watch.
    deps:
      - stages/__init__.py
      - stages/settings.py
      - posterior_gan/common
      - posterior_gan/params

  download:
    cmd: python -m stages.download
    params: [corpus, opensubtitles.release]
    outs: [data/download.json]
    deps:
      - data/${corpus}
      - stages/__init__.py
      - stages/download.py
      - posterior_gan/common
      - posterior_gan/params
      - posterior_gan/text
      - posterior_gan/corpus

  triples:
    cmd: python -m stages.triples
    params: [corpus, split_seed, language, own, opensubtitles, "${preset}.triples"]
    # File by file, here and in embeddings. If a stage depends on one file of a tracked folder,
    # `dvc exp run` fails wherever the cache lacks that folder, as in a fresh clone.
    outs:
      - data/triples/train.parquet
      - data/triples/train.messages.parquet
      - data/triples/valid.parquet
      - data/triples/valid.messages.parquet
      - data/triples/test.parquet
      - data/triples/test.messages.parquet
      - data/triples/vocabulary.json
      - data/triples/counts.json
      - data/triples/origin.json
    deps:
      - data/download.json
      - stages/__init__.py
      - stages/triples.py
      - posterior_gan/common
      - posterior_gan/params
      - posterior_gan/text
      - posterior_gan/corpus

  embeddings:
    cmd: python -m stages.embeddings
    params: [split_seed, language, coherence.model, "${preset}.embeddings"]
    outs:
      - data/embeddings/initial.npy
      - data/embeddings/vectors.parquet
    deps:
      - data/triples
      - data/vectors
      - stages/__init__.py
      - stages/embeddings.py
      - posterior_gan/common
      - posterior_gan/params
      - posterior_gan/text
      - posterior_gan/vectors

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
        - data/triples/train.messages.parquet
        - data/triples/valid.parquet
        - data/triples/valid.messages.parquet
        - data/triples/vocabulary.json
        - data/base.json
        - ${item}
        - stages/__init__.py
        - stages/pretrain.py
        - posterior_gan/common
        - posterior_gan/params
        - posterior_gan/text
        - posterior_gan/networks
        - posterior_gan/training

  adversarial:
    foreach: ${run}
    do:
      cmd: ${launcher} -m stages.adversarial ${item}
      params:
        - seed
        - game_seed
        - device
        - precision
        - systems.${item}
        - ${preset}.adversarial
        - data/systems.json: ["${item}"] # This system's part of the preset's `systems`.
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
        - data/triples/train.messages.parquet
        - data/triples/valid.parquet
        - data/triples/valid.messages.parquet
        - models/pretrained
        - stages/__init__.py
        - stages/adversarial.py
        - posterior_gan/common
        - posterior_gan/params
        - posterior_gan/text
        - posterior_gan/networks
        - posterior_gan/training
        - posterior_gan/adversarial

  generate:
    foreach: ${run}
    do:
      cmd: python -m stages.generate ${item}
      params: [seed, precision, generate, coherence.model, evaluate.split, "${preset}.temperatures"]
      outs:
        - data/responses/${item}
      deps:
        - data/triples/${evaluate.split}.parquet
        - data/triples/${evaluate.split}.messages.parquet
        - models/${item}
        - stages/__init__.py
        - stages/generate.py
        - posterior_gan/common
        - posterior_gan/params
        - posterior_gan/text
        - posterior_gan/networks
        - posterior_gan/judge

  references:
    cmd: python -m stages.references
    params:
      - split_seed
      - language
      - precision
      - evaluate.split
      - coherence
      - rating.url
      - rating.model
      - rating.items
      - rating.request
      - ${preset}.adversarial_success
      - ${preset}.triples.whole_references
      - ${preset}.embeddings
    outs: [data/references]
    deps:
      - data/triples
      - data/embeddings
      - data/vectors
      - stages/__init__.py
      - stages/references.py
      - posterior_gan/common
      - posterior_gan/params
      - posterior_gan/text
      - posterior_gan/vectors
      - posterior_gan/networks
      - posterior_gan/judge
      - posterior_gan/training
      - posterior_gan/evaluation

  evaluate:
    foreach: ${run}
    do:
      cmd: python -m stages.evaluate ${item}
      params:
        - language
        - precision
        - evaluate.split
        - coherence
        - rating.url
        - rating.model
        - rating.items
        - rating.request
        - ${preset}.adversarial_success
        - ${preset}.triples.whole_references
        - ${preset}.embeddings.judge
      outs:
        - data/scores/${item}
      deps:
        - data/triples
        - data/references
        - data/responses/${item}
        - stages/__init__.py
        - stages/evaluate.py
        - posterior_gan/common
        - posterior_gan/params
        - posterior_gan/text
        - posterior_gan/vectors
        - posterior_gan/networks
        - posterior_gan/judge
        - posterior_gan/training
        - posterior_gan/evaluation

  outside:
    cmd: python -m stages.outside
    params:
      - language
      - precision
      - evaluate.split
      - coherence
      - rating.url
      - rating.model
      - rating.items
      - rating.request
      - ${preset}.adversarial_success
      - ${preset}.triples.whole_references
      - ${preset}.embeddings.judge
    outs:
      - data/outside_scores
      - data/outside.done: {cache: false} # Missing in a queued experiment, so the stage runs there.
    deps:
      - data/triples
      - data/references
      - data/outside
      - stages/__init__.py
      - stages/outside.py
      - posterior_gan/common
      - posterior_gan/params
      - posterior_gan/corpus
      - posterior_gan/text
      - posterior_gan/vectors
      - posterior_gan/networks
      - posterior_gan/judge
      - posterior_gan/training
      - posterior_gan/evaluation

  scatter:
    cmd: python -m stages.scatter
    params: [run, split_seed, evaluate.split]
    outs: [data/scatter.json]
    deps:
      - data/triples/${evaluate.split}.parquet
      - data/responses
      - models/pretrained
      - stages/__init__.py
      - stages/scatter.py
      - posterior_gan/common
      - posterior_gan/params
      - posterior_gan/text
      - posterior_gan/networks
      - posterior_gan/training
      - posterior_gan/adversarial
      - posterior_gan/evaluation

  report:
    cmd: python -m stages.report
    metrics:
      - metrics/headline.json: {cache: false} # Few enough columns for `dvc exp show`.
    outs:
      - metrics/summary.json: {cache: false}
      - metrics/run.json: {cache: false}
      - metrics/significance.json: {cache: false}
      - metrics/temperatures.json: {cache: false}
      - reports
    deps:
      - params.yaml # All of it, so that any edit is checked.
      - data/base.json
      - data/triples
      - data/references
      - data/scores
      - data/scatter.json
      - data/outside
      - data/outside_scores
      - models/pretrained
      - metrics/curves
      - metrics/human
      - stages/__init__.py
      - stages/report.py
      - posterior_gan/common
      - posterior_gan/params
      - posterior_gan/text
      - posterior_gan/vectors
      - posterior_gan/networks
      - posterior_gan/judge
      - posterior_gan/training
      - posterior_gan/adversarial
      - posterior_gan/evaluation
      - posterior_gan/report
