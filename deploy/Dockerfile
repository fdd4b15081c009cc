# Build from the repository's root: docker build -f deploy/Dockerfile -t gaitid .
ARG BASE=docker.io/library/python:3.14-slim
FROM $BASE
COPY pyproject.toml README.md /src/
COPY src /src/src
COPY workers /src/workers
COPY service /src/service
RUN python3 -m venv /opt/gaitid && /opt/gaitid/bin/pip install --no-cache-dir '/src[console]' && rm -r /src \
    && install -d -m 755 /etc/gaitid && install -d -m 750 /var/lib/gaitid && install -d -m 700 /var/cache/gaitid
COPY --chmod=755 deploy/entrypoint /usr/local/bin/gaitid
ENV NUMBA_CACHE_DIR=/var/cache/gaitid
VOLUME /var/lib/gaitid /var/cache/gaitid
HEALTHCHECK --start-period=120s CMD ["gaitid", "status"]
ENTRYPOINT ["gaitid"]
CMD ["run"]
