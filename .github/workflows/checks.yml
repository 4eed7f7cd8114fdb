# Runs the linters and the sanitizers, through the scripts that .ci/run calls.
name: Checks

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  lint:
    runs-on: ubuntu-24.04
    # .ci/tools names Debian 12's packages.
    container: debian:12
    timeout-minutes: 45
    steps:
      # The scripts list their files with git, and without it the checkout would be only an archive.
      - name: Install git
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends ca-certificates git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Formatters and linters
        run: |
          source .ci/tools
          .ci/lint
      - name: Each file compiles alone
        run: |
          source .ci/tools
          .ci/compile-alone
      - name: clang-tidy
        run: |
          source .ci/tools
          .ci/tidy

  sanitize:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        arguments: [address, threads]
    steps:
      - uses: actions/checkout@v4
      - run: scripts/sanitize ${{ matrix.arguments }}
