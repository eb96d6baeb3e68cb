FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md ./
COPY app app
COPY migrations migrations
RUN python -m venv /opt/recall \
    && /opt/recall/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.13-slim
RUN useradd --uid 10001 --create-home recall \
    && install --directory --owner recall --group recall --mode 0700 /data
COPY --from=build /opt/recall /opt/recall
ENV PATH=/opt/recall/bin:$PATH \
    RECALL_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/data/compiled
USER 10001
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["recall"]
CMD ["serve", "--host", "0.0.0.0"]
