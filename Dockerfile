FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY core core
COPY gateway gateway
COPY servers servers
RUN python -m venv /opt/hub \
    && /opt/hub/bin/pip install --no-cache-dir --constraint requirements.lock ".[opensearch,oss,s3]"

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --no-create-home hub \
    && install -d -o hub -g hub -m 700 /data
COPY --from=build /opt/hub /opt/hub
ENV PATH=/opt/hub/bin:$PATH \
    HUB_DATA_DIR=/data
USER 10001:10001
EXPOSE 8090
# This refuses to start until a key is set, such as with HUB_API_KEYS.
CMD ["hex-site-hub", "serve", "--http", "--host", "0.0.0.0"]
