# Build from the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.12-slim
COPY pyproject.toml README.md /src/
COPY workers /src/workers
COPY service /src/service
RUN pip install --no-cache-dir /src && rm -r /src \
    && useradd --system --groups video gaitid \
    && install -d -o gaitid -m 700 /var/lib/gaitid /var/cache/gaitid
USER gaitid
ENV NUMBA_CACHE_DIR=/var/cache/gaitid
WORKDIR /var/lib/gaitid
HEALTHCHECK --start-period=120s CMD ["gaitid", "status", "-c", "/etc/gaitid/config.yaml"]
ENTRYPOINT ["gaitid", "-c", "/etc/gaitid/config.yaml"]
CMD ["run"]
