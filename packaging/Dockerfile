# UNTESTED: this image has never been built. It unpacks a tarball of `make dist`, which is tested.
#   docker build -f packaging/Dockerfile --build-arg KIND=cuda -t dnamamba:0.2.0 dist
FROM debian:12-slim
ARG KIND=cuda
# Nextflow measures its tasks with ps.
RUN apt-get update && apt-get install -y --no-install-recommends procps && rm -rf /var/lib/apt/lists/*
RUN --mount=target=/dist tar -xzf /dist/dnamamba-*-"$KIND".tar.gz -C /usr/local --strip-components=1 --keep-directory-symlink
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
CMD ["dnamamba", "--help"]
