# Build from the project's root: docker build -f docker/Dockerfile -t pcbm .
FROM python:3.11-slim-bookworm AS build

# Which of PyTorch's indexes to install from: cpu, or a CUDA version such as cu130.
ARG TORCH=cpu

RUN python -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH

# Torch has a layer of its own, so that a change to the project does not download it again.
RUN pip install --no-cache-dir --index-url "https://download.pytorch.org/whl/${TORCH}" torch==2.14.1 torchvision==0.29.1

WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY embedstore embedstore
COPY pcbm pcbm
# The constraint keeps pip from replacing that build with the default one, which brings gigabytes of CUDA.
# hadolint ignore=DL3013,DL4006
RUN pip freeze | grep -E '^torch(vision)?==' > /tmp/torch.txt && pip install --no-cache-dir -c /tmp/torch.txt ".[fast]"


FROM python:3.11-slim-bookworm

RUN useradd --uid 1000 --create-home pcbm && install -d -o pcbm -g pcbm /store /cache
COPY --from=build /opt/venv /opt/venv

# Models and compiled solvers go to /cache, since the user cannot write to /opt/venv.
ENV PATH=/opt/venv/bin:$PATH \
    EMBEDSTORE_PATH=/store \
    XDG_CACHE_HOME=/cache \
    HF_HOME=/cache/huggingface \
    NUMBA_CACHE_DIR=/cache/numba \
    MPLCONFIGDIR=/cache/matplotlib \
    PYTHONUNBUFFERED=1

# On a GPU torch would compile some kernels at run time, and the image has no compiler.
ENV TORCH_DISABLE_NATIVE_JIT=1

USER 1000:1000
WORKDIR /home/pcbm
VOLUME ["/store", "/cache"]
EXPOSE 8000

HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/healthz', trust_env=False).raise_for_status()"]

# This refuses to start without EMBEDSTORE_TOKEN.
CMD ["pcbm", "serve", "--host", "0.0.0.0", "--port", "8000"]
