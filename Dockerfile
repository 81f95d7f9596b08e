FROM python:3.12-slim

COPY constraints.txt pyproject.toml README.md /source/
COPY service /source/service
COPY worker /source/worker
COPY migrations /source/migrations
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && rm -r /source \
    && useradd --uid 1000 --create-home epochal \
    && install -d -o epochal /data

USER epochal
# Kernels are compiled for the processor that runs them, so they belong in the volume.
ENV EPOCHAL_HOME=/data NUMBA_CACHE_DIR=/data/kernels
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["epochal"]
CMD ["serve", "--host", "0.0.0.0"]
