name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  # The runners have no GPU, and the CUDA build of torch is several gigabytes.
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
      - name: Keep the pretrained models that the slow tests download
        uses: actions/cache@v6
        with:
          path: ~/.cache/posterior-gan
          key: downloads-${{ hashFiles('posterior_gan/common/hub.py') }}
      - run: make lint test test-slow

  metrics:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
      - run: make install
      - name: Run the quick pipeline and compare with the base
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          # A fork's token cannot write comments, so there 0 leaves the job summary alone.
          COMMENT: ${{ github.event.pull_request.head.repo.full_name == github.repository && github.event.number || 0 }}
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: |
          export PATH="$PWD/.venv/bin:$PATH"
          python -m posterior_gan.project.pull_request "$BASE" --comment "$COMMENT"
