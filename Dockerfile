# One image for the API, the workers, beat and the migration.
FROM python:3.13-slim-trixie AS build
RUN python -m venv /opt/nearsay
WORKDIR /source
COPY pyproject.toml README.md LICENSE NOTICE ./
COPY migrations migrations
COPY workers workers
COPY service service
RUN --mount=type=cache,target=/root/.cache/pip /opt/nearsay/bin/pip install --only-binary :all: .

FROM python:3.13-slim-trixie
RUN useradd --uid 10001 --create-home nearsay
COPY --from=build /opt/nearsay /opt/nearsay
# A container that lacks its database's address must say so, not start a Postgres of its own.
ENV PATH=/opt/nearsay/bin:$PATH NEARSAY_EMBEDDED=never
USER 10001
WORKDIR /home/nearsay
# On Arm this fetches the default space's data, so that `migrate` needs no network.
# The folder is made now, so that a volume mounted on it belongs to this user.
RUN PIP_NO_CACHE_DIR=1 python -m nearsay.package_files && mkdir -p .cache/huggingface
EXPOSE 8000
CMD ["nearsay", "serve", "--host", "0.0.0.0", "--port", "8000"]
