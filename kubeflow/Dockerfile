# From the checkout's root:
#   docker build -f kubeflow/Dockerfile -t IMAGE .                           for CPUs
#   docker build -f kubeflow/Dockerfile -t IMAGE --build-arg GPU=1 .         with CUDA's libraries
#   docker build -f kubeflow/Dockerfile -t IMAGE --target beam-worker .      for Flink and Spark
#   docker build -f kubeflow/Dockerfile -t IMAGE --target dataflow-worker .  for Dataflow

# TFX's wheels are for x86-64 and need glibc 2.39, which Debian has from version 13.
# The full image has the C++ compiler for pyfarmhash, which has no wheel.
FROM --platform=linux/amd64 python:3.11-trixie AS build
ARG GPU=
ENV UV_SYSTEM_PYTHON=1 UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
RUN pip install --no-cache-dir uv
WORKDIR /src
COPY pyproject.toml setup.py requirements.lock ./
COPY package package
RUN uv pip install --constraint requirements.lock --requirement setup.py --extra aws ${GPU:+--extra gpu}
COPY . .
RUN uv pip install --no-deps .

FROM --platform=linux/amd64 python:3.11-slim-trixie AS installed
COPY --from=build /usr/local /usr/local
RUN useradd --uid 1000 --create-home textmill
WORKDIR /home/textmill
# Some clusters mount the GPU's driver here.
ENV HOME=/home/textmill LD_LIBRARY_PATH=/usr/local/nvidia/lib64 PYTHONUNBUFFERED=1
USER 1000:1000

FROM installed AS beam-worker
# The tag is the version of apache-beam in requirements.lock.
COPY --from=apache/beam_python3.11_sdk:2.79.0 --chown=1000:1000 /opt/apache/beam /opt/apache/beam
ENV RUN_PYTHON_SDK_IN_DEFAULT_ENVIRONMENT=1
ENTRYPOINT ["/opt/apache/beam/boot"]

# Dataflow mounts folders that only root may write. Other workers stay user 1000, as they may write to the workspace.
FROM beam-worker AS dataflow-worker
USER 0:0

FROM installed AS pipeline
CMD ["textmill", "--help"]
