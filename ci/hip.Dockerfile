# docker build --file ci/hip.Dockerfile --tag weft-hip .
# docker run --rm weft-hip
# docker run --rm --device /dev/kfd --device /dev/dri weft-hip --gpu
FROM rocm/dev-ubuntu-24.04:7.0.2

# The checks of the machine code use ROCm's own disassembler.
ENV PATH=$PATH:/opt/rocm/llvm/bin

WORKDIR /weft
COPY scripts/setup scripts/setup
RUN scripts/setup python3 && rm -rf /var/lib/apt/lists/*
COPY . .

ENTRYPOINT ["ci/check", "HIP"]
