name: Containers

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  without-gpu:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        backend: [cuda, hip]
    steps:
      - uses: actions/checkout@v4
      - run: docker build --file ci/${{ matrix.backend }}.Dockerfile --tag weft .
      - run: docker run --rm weft

  # GPU_RUNNERS is a repository variable that lists the labels with a runner: ["nvidia-gpu"].
  # Pull requests are left out, since their code would run on the project's own machines.
  with-gpu:
    if: github.event_name != 'pull_request' && vars.GPU_RUNNERS != ''
    runs-on: [self-hosted, "${{ matrix.label }}"]
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        label: ${{ fromJSON(vars.GPU_RUNNERS) }}
    env:
      BACKEND: ${{ matrix.label == 'amd-gpu' && 'hip' || 'cuda' }}
    steps:
      - uses: actions/checkout@v4
      - run: docker build --file "ci/$BACKEND.Dockerfile" --tag "weft-$BACKEND" .
      - name: Device tests and the benchmark
        run: |
          devices=(--gpus all)
          if [[ $BACKEND == hip ]]; then
            devices=(--device /dev/kfd --device /dev/dri)
          fi
          docker run --rm "${devices[@]}" --volume "$RUNNER_TEMP:/results" --env RESULTS=/results \
            "weft-$BACKEND" --gpu
      - uses: actions/upload-artifact@v4
        with:
          name: benchmark-${{ matrix.label }}
          path: ${{ runner.temp }}/benchmark.json
