# docker build --file ci/cuda.Dockerfile --tag weft-cuda .
# docker run --rm weft-cuda
# docker run --rm --gpus all weft-cuda --gpu
FROM nvidia/cuda:13.0.1-devel-ubuntu24.04

WORKDIR /weft
COPY scripts/setup scripts/setup
RUN scripts/setup python3 && rm -rf /var/lib/apt/lists/*
COPY . .

ENTRYPOINT ["ci/check", "CUDA"]
