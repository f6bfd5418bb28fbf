# From the repository's root: docker build -f deploy/Dockerfile -t matinee:0.1.0 .

FROM python:3.15-slim AS install
# Set this to PyTorch's index of CPU wheels, to leave out several gigabytes of CUDA.
ARG PIP_EXTRA_INDEX_URL
WORKDIR /source
COPY . .
RUN python -m venv /opt/matinee && /opt/matinee/bin/pip install --no-cache-dir -c constraints.txt ".[s3]"

FROM python:3.15-slim
RUN useradd --uid 10001 matinee && install -d -o matinee /data
COPY --from=install /opt/matinee /opt/matinee
ENV PATH=/opt/matinee/bin:$PATH \
    MATINEE_STORE=/data/store \
    MATINEE_CACHE=/tmp/matinee \
    NUMBA_CACHE_DIR=/tmp/numba
USER 10001
EXPOSE 50051 8080
ENTRYPOINT ["matinee"]
CMD ["serve", "--host", "0.0.0.0", "--http-port", "8080"]
