# .ci/image runs the lines that name /opt/foldwise, and the last two, outside Docker.
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY service service
COPY migrations migrations
RUN python3 -m venv /opt/foldwise
RUN /opt/foldwise/bin/pip install --quiet --constraint constraints.txt ".[postgres,dask]"

FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-wqy-microhei libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 foldwise \
    && install --directory --owner foldwise /data
COPY --from=build /opt/foldwise /opt/foldwise
ENV PATH=/opt/foldwise/bin:$PATH FOLDWISE_DATABASE_URL=sqlite:////data/foldwise.db
USER 10001
WORKDIR /home/foldwise
# In this stage, because Numba's cache goes by the times of the source files, which a copy may round.
RUN /opt/foldwise/bin/foldwise compile
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=90s CMD ["python3", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/ready', trust_env=False).raise_for_status()"]
CMD ["foldwise", "serve", "--host", "0.0.0.0", "--port", "8000"]
