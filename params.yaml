# Every setting of the pipeline. docs/parameters.md explains each one.

corpus: chitchat # chitchat | dailydialog | opensubtitles | own
preset: quick # quick | laptop | gpu | paper | lm, or a copy of one of those blocks
run: [seq2seq, seq2seq_control, posterior_gan, posterior_gan_plus]
seed: 1
game_seed: 0 # another game from the same pretrained networks
split_seed: 0
language: en

generate:
  method: greedy # greedy | beam | sample
  beam: 5
  temperature: 1.0
  top_p: 1.0
  no_repeat: 0 # block repeated n-grams of this size; 0 blocks none
  best_of: 1 # write this many replies, and keep the one of best quality

evaluate:
  split: valid # test is for a final table only
  baseline: seq2seq_control # the row that the others are tested against
  # The metrics of the verdict and of `dvc exp show`. The first that was measured decides.
  headline: [quality, coherence, judge_reference, dist_2, repetition, copying]
  # For a system, yours or outside, the metrics that it was trained on. They never decide.
  trained_on: {posterior_gan_plus: [repetition, copying]}

coherence: # the judge of quality and coherence, under every preset that has embeddings.judge
  model: HuggingFaceTB/SmolLM2-360M
  items: 1000

rating: # a url turns it on, and sends the evaluated conversations there
  url: null # an OpenAI-compatible server, such as http://127.0.0.1:8080/v1
  model: null
  items: 200
  timeout: 60 # seconds
  at_once: 4
  request: {temperature: 0, max_tokens: 16} # more fields for each request

device: auto # auto | cpu | cuda
precision: auto # auto | float32 | bfloat16
launcher: python # or: torchrun --standalone --nproc-per-node 2
checkpoint_seconds: 30

own:
  conversation_column: null
  speaker_column: null
  text_column: null
  order_column: null
  day_first: null # for dates such as 01/02/2024
  responder: null # whose turns are responses; null is the assistant's, or else everyone's
  system: null # a system prompt for conversations that have none
  encoding: null # such as cp1250; null works it out
  mask: true # e-mail addresses and long numbers

opensubtitles:
  release: v1 # v1 | v2018 | local, which reads data/opensubtitles/
  pause: 2.0 # seconds of silence that end a dialogue

systems:
  base: # the pretrained model as it was published
    reward: untrained
  seq2seq:
    reward: pretrained
  seq2seq_control:
    reward: none
    learning_rate_scale: 0.33
    teacher_weight: 1.0
  posterior_gan:
    reward: posterior
    learning_rate_scale: 1.0
    teacher_weight: 1.0
    reward_weight: 1.0
    samples: 1
    temperature: 1.0
    curriculum: true
    learns: true
    discriminators: [forward, backward]
    discount: 0.9
    surprise_cap: 12.0
  posterior_gan_f:
    reward: posterior
    learning_rate_scale: 1.0
    teacher_weight: 1.0
    reward_weight: 1.0
    samples: 1
    temperature: 1.0
    curriculum: true
    learns: true
    discriminators: [forward]
    discount: 0.9
    surprise_cap: 12.0
  posterior_gan_b:
    reward: posterior
    learning_rate_scale: 1.0
    teacher_weight: 1.0
    reward_weight: 1.0
    samples: 1
    temperature: 1.0
    curriculum: true
    learns: true
    discriminators: [backward]
    discount: 0.9
    surprise_cap: 12.0
  posterior_gan_plus:
    reward: posterior_plus
    learning_rate_scale: 1.0
    teacher_weight: 0.5
    reward_weight: 1.0
    samples: 4
    temperature: 0.5
    curriculum: false
    learns: false
    surprise_cap: 12.0
    critic_weight: 0.0
    length_credit: 0.0
    forward_weight: 0.5
    backward_weight: 1.0
    evidence_clip: 3.0
    echo_credit: 0.8
    repeat_penalty: 2.0
    copy_penalty: 0.0
    unfinished_penalty: 0.0
    word_weight: 0.5
    loop_penalty: 10.0
    quote_penalty: 0.0
    drift_penalty: 0.2
    teacher_clip: 3.0
  adver_reinforce:
    reward: classifier
    learning_rate_scale: 0.33
    teacher_weight: 1.0
    reward_weight: 0.3
    samples: 1
    temperature: 1.0
    curriculum: false
    learns: true
    credit: whole
    completions: 1
  adver_regs_mc:
    reward: classifier
    learning_rate_scale: 1.0
    teacher_weight: 1.0
    reward_weight: 0.3
    samples: 1
    temperature: 1.0
    curriculum: false
    learns: true
    credit: monte_carlo
    completions: 5
  adver_regs_partial:
    reward: classifier
    learning_rate_scale: 1.0
    teacher_weight: 1.0
    reward_weight: 0.3
    samples: 1
    temperature: 1.0
    curriculum: false
    learns: true
    credit: partial
    completions: 1
  dp_gan:
    reward: novelty
    learning_rate_scale: 0.33
    teacher_weight: 1.0
    reward_weight: 3.0
    samples: 1
    temperature: 1.0
    curriculum: false
    learns: true
    discount: 0.9
    surprise_cap: 12.0
    baseline: false

quick:
  triples:
    min_turns: 1
    min_response: 1
    max_response: 20
    max_query: 24
    max_future: 20
    closing_turns: true
    whole_references: true
    split_by: dialogue
    sizes: {vocabulary: 2000, train: 60000, valid: 1500, test: 1500}
    corpus_sizes: {}
  embeddings:
    source: word2vec
    width: 50
    file: null
    initialise: true
    judge: null
  model:
    width: 96
    attention: 32
    encoder_layers: 1
    decoder_layers: 1
    residual: true
    tied: true
    dropout: 0.0
    init_std: null
  pretrain:
    epochs: 20
    max_steps: 1000
    batch: 64
    cut_share: 0.1
    learning_rate: 0.006
    schedule: cosine
    weight_decay: 0.05
    discriminator_share: 0.2
    clip: 2.0
    log_every: 200
    valid_triples: 1000
  adversarial:
    updates: 150
    batch: 64
    cut_share: 0.1
    supervised_batch: null
    learning_rate: 0.0015
    schedule: cosine
    generator_steps: 5
    discriminator_steps: 1
    discriminator_learning_rate: 0.0001
    warmup_steps: 100
    warmup_learning_rate: 0.002
    clip: 2.0
    log_every: 50
    valid_triples: 500
    min_diversity: 0.1
    max_perplexity_ratio: 5.0
  temperatures: []
  adversarial_success: false
  systems: {}

laptop:
  triples:
    min_turns: 1
    min_response: 1
    max_response: 30
    max_query: 40
    max_future: 30
    closing_turns: true
    whole_references: true
    split_by: dialogue
    sizes: {vocabulary: 4000, train: 180000, valid: 10000, test: 10000}
    corpus_sizes:
      dailydialog: {vocabulary: 4000, train: 180000, valid: 4000, test: 10000}
  embeddings:
    source: glove
    width: 50
    file: null
    initialise: true
    judge: sentence-transformers/all-MiniLM-L6-v2
  model:
    width: 128
    attention: 32
    encoder_layers: 1
    decoder_layers: 2
    residual: true
    tied: true
    dropout: 0.1
    init_std: null
  pretrain:
    epochs: 5
    max_steps: 6000
    batch: 64
    cut_share: 1.0
    learning_rate: 0.004
    schedule: cosine
    weight_decay: 0.2
    discriminator_share: 0.3
    clip: 2.0
    log_every: 500
    valid_triples: 2000
  adversarial:
    updates: 500
    batch: 64
    cut_share: 1.0
    supervised_batch: null
    learning_rate: 0.0015
    schedule: cosine
    generator_steps: 5
    discriminator_steps: 1
    discriminator_learning_rate: 0.0001
    warmup_steps: 500
    warmup_learning_rate: 0.002
    clip: 2.0
    log_every: 100
    valid_triples: 1000
    min_diversity: 0.1
    max_perplexity_ratio: 5.0
  temperatures: [0.3, 0.5, 0.7, 1.0]
  adversarial_success: true
  systems: {}

gpu:
  triples:
    min_turns: 1
    min_response: 1
    max_response: 40
    max_query: 79
    max_future: 79
    closing_turns: true
    whole_references: true
    split_by: dialogue
    sizes: {vocabulary: 10000, train: 900000, valid: 50000, test: 50000}
    corpus_sizes: {}
  embeddings:
    source: glove
    width: 50
    file: null
    initialise: true
    judge: sentence-transformers/all-MiniLM-L6-v2
  model:
    width: 256
    attention: 64
    encoder_layers: 2
    decoder_layers: 4
    residual: true
    tied: true
    dropout: 0.2
    init_std: null
  pretrain:
    epochs: 8
    max_steps: 30000
    batch: 256
    cut_share: 1.0
    learning_rate: 0.002
    schedule: cosine
    weight_decay: 0.2
    discriminator_share: 0.3
    clip: 2.0
    log_every: 200
    valid_triples: 4000
  adversarial:
    updates: 1000
    batch: 256
    cut_share: 1.0
    supervised_batch: null
    learning_rate: 0.001
    schedule: cosine
    generator_steps: 5
    discriminator_steps: 1
    discriminator_learning_rate: 0.0001
    warmup_steps: 500
    warmup_learning_rate: 0.002
    clip: 2.0
    log_every: 100
    valid_triples: 2000
    min_diversity: 0.1
    max_perplexity_ratio: 5.0
  temperatures: [0.3, 0.5, 0.7, 1.0]
  adversarial_success: true
  systems: {}

paper:
  triples:
    min_turns: 3
    min_response: 5
    max_response: 40
    max_query: 79
    max_future: 79
    closing_turns: false
    whole_references: false
    split_by: triple
    sizes: {vocabulary: 20000, train: 28000, valid: 3000, test: 1500}
    corpus_sizes:
      opensubtitles: {vocabulary: 50000, train: 1500000, valid: 50000, test: 25000}
  embeddings:
    source: glove
    width: 50
    file: null
    initialise: false
    judge: sentence-transformers/all-MiniLM-L6-v2
  model:
    width: 256
    attention: 256
    encoder_layers: 2
    decoder_layers: 4
    residual: true # Not in the paper. Without it, the generator learns only word frequencies.
    tied: false
    dropout: 0.0
    init_std: 0.01
  pretrain:
    epochs: 10
    max_steps: 100000
    batch: 256
    cut_share: 1.0
    learning_rate: 0.001 # Published as 0.0001, which is too slow for ten epochs.
    schedule: constant
    weight_decay: 0.0
    discriminator_share: null
    clip: 2.0
    log_every: 200
    valid_triples: 4000
  adversarial:
    updates: 5000
    batch: 256
    cut_share: 1.0
    supervised_batch: null
    learning_rate: 0.0001
    schedule: constant
    generator_steps: 1000
    discriminator_steps: 5000
    discriminator_learning_rate: 0.0001
    warmup_steps: 5000
    warmup_learning_rate: 0.0001
    clip: 2.0
    log_every: 250
    valid_triples: 2000
    min_diversity: 0.1
    max_perplexity_ratio: 5.0
  temperatures: [0.3, 0.5, 0.7, 1.0]
  adversarial_success: true
  systems: # The papers have one learning rate, and no weight on a reward.
    seq2seq_control: {learning_rate_scale: 1.0}
    adver_reinforce: {learning_rate_scale: 1.0, reward_weight: 1.0}
    adver_regs_mc: {learning_rate_scale: 1.0, reward_weight: 1.0}
    adver_regs_partial: {learning_rate_scale: 1.0, reward_weight: 1.0}
    dp_gan: {learning_rate_scale: 1.0, reward_weight: 1.0}

lm:
  triples: # The limits count the model's own tokens. The rest is as under laptop.
    min_turns: 1
    min_response: 1
    max_response: null # null follows the corpus
    max_query: null
    max_future: 32
    closing_turns: true
    whole_references: true
    split_by: dialogue
    sizes: {train: 180000, valid: 10000, test: 10000}
    corpus_sizes:
      dailydialog: {train: 180000, valid: 4000, test: 10000}
  embeddings:
    source: glove
    width: 50
    file: null
    initialise: false
    judge: sentence-transformers/all-MiniLM-L6-v2
  model:
    name: HuggingFaceTB/SmolLM2-135M # on Hugging Face, or a folder
    revision: null
    lora: null # a rank, or null to train every weight
  pretrain:
    epochs: 1
    max_steps: 900
    batch: 6
    batch_tokens: 1200 # a batch of long conversations has fewer
    cut_share: 1.0
    learning_rate: 0.0004
    schedule: cosine
    weight_decay: 0.0
    discriminator_share: auto
    clip: 1.0
    log_every: 300
    valid_triples: 200
  adversarial:
    updates: 60
    batch: 32
    batch_tokens: 1600
    cut_share: 1.0
    supervised_batch: 8
    learning_rate: 0.00005
    schedule: cosine
    generator_steps: 5
    discriminator_steps: 1
    discriminator_learning_rate: 0.0001
    warmup_steps: 100
    warmup_learning_rate: 0.002
    clip: 1.0
    log_every: 30
    valid_triples: 128
    min_diversity: 0.1
    max_perplexity_ratio: 5.0
  temperatures: []
  adversarial_success: false
  systems: # Four samples share each query, which is run once for them all.
    seq2seq_control: {learning_rate_scale: 1.0}
    posterior_gan: {samples: 4}
    posterior_gan_f: {samples: 4}
    posterior_gan_b: {samples: 4}
    posterior_gan_plus:
      learning_rate_scale: 2.0
      teacher_weight: 0.3
      temperature: 0.75
      critic_weight: 2.0
      length_credit: 0.45
      forward_weight: 0.0
      echo_credit: 1.0
      repeat_penalty: 0.5
      copy_penalty: 3.0
      unfinished_penalty: 0.5
      loop_penalty: 6.0
      quote_penalty: 10.0
      drift_penalty: 0.05
      teacher_clip: 2.0
    adver_reinforce: {samples: 4}
    adver_regs_mc: {samples: 4}
    adver_regs_partial: {samples: 4}
    dp_gan: {samples: 4}
