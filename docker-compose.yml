# The four secrets have no defaults. docs/compose.md shows how to make them.
name: nearsay

x-settings: &settings
  NEARSAY_DATABASE_URL: postgresql://nearsay@postgres:5432/nearsay
  PGPASSWORD: ${NEARSAY_DATABASE_PASSWORD:?set it in .env, as docs/compose.md shows}
  NEARSAY_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env, as docs/compose.md shows}@redis:6379/0

x-nearsay: &nearsay
  build: .
  environment: *settings
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *nearsay
  environment:
    <<: *settings
    HF_TOKEN: ${HF_TOKEN:-}
  # Teachers are downloaded once, and outlast the containers.
  volumes: ["models:/home/nearsay/.cache/huggingface"]
  # Time to finish a step. One that is cut short runs again on another worker.
  stop_grace_period: 1m
  healthcheck:
    # A worker reports to Postgres every few seconds, as HOST:PID. One that is broken is not among the `workers`.
    test:
      - CMD-SHELL
      - >-
        nearsay status --json | python -c 'import json, socket, sys;
        sys.exit(not any(name.startswith(socket.gethostname() + ":") for name in json.load(sys.stdin)["workers"]))'
    interval: 30s
    timeout: 20s
    start_period: 1m

services:
  postgres:
    image: pgvector/pgvector:0.8.6-pg18-trixie
    user: postgres
    command: [postgres, -c, shared_buffers=1GB, -c, maintenance_work_mem=1GB, -c, max_wal_size=4GB, -c, max_connections=200]
    # Postgres's parallel queries and index builds keep their shared memory here. Docker's default of 64 MB is too little.
    shm_size: 2gb
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, as docs/compose.md shows}
      POSTGRES_INITDB_ARGS: --auth-host=scram-sha-256
      NEARSAY_DATABASE_PASSWORD: ${NEARSAY_DATABASE_PASSWORD:?set it in .env, as docs/compose.md shows}
    configs:
      - {source: first-start, target: /docker-entrypoint-initdb.d/nearsay.sql}
    volumes:
      # From Postgres 18 the image keeps its data in a versioned folder under this one, not in data/.
      - database:/var/lib/postgresql
    restart: unless-stopped
    stop_grace_period: 1m
    healthcheck:
      # Over TCP, because the image's temporary first-start server already answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, nearsay]
      interval: 5s
      timeout: 5s
      start_period: 1m

  # It carries only the ids of steps, and Postgres knows which are unfinished, so it needs no volume.
  redis:
    image: redis:8-alpine
    user: redis
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env, as docs/compose.md shows}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env, as docs/compose.md shows}
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]
      interval: 5s
      timeout: 5s
      start_period: 10s

  migrate:
    <<: *nearsay
    command: [nearsay, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *nearsay
    command: [nearsay, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *settings
      NEARSAY_API_TOKEN: ${NEARSAY_API_TOKEN:?set it in .env, as docs/compose.md shows}
      NEARSAY_API_READ_TOKEN: ${NEARSAY_API_READ_TOKEN:-}
    ports: ["127.0.0.1:${NEARSAY_PORT:-8000}:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - >-
          from http.client import HTTPConnection; api = HTTPConnection("127.0.0.1", 8000);
          api.request("GET", "/health"); raise SystemExit(api.getresponse().status != 200)
      interval: 10s
      timeout: 5s
      start_period: 1m

  beat:
    <<: *nearsay
    command: [nearsay, beat]
    healthcheck:
      # Beat is the container's main process, so what is left to check is that it can reach the database.
      test: [CMD, nearsay, status]
      interval: 30s
      timeout: 20s
      start_period: 1m

  worker:
    <<: *worker
    command: [nearsay, worker, --concurrency, "2"]

  # So that an upload or a refresh never waits behind long builds.
  short-worker:
    <<: *worker
    command: [nearsay, worker, --queue, short, --concurrency, "1"]

configs:
  # nearsay owns its database and is not a superuser, so the extension is made for it.
  # Without the search path, a table that a user makes as this role would land in the schema of the same name.
  first-start:
    content: |
      \getenv password NEARSAY_DATABASE_PASSWORD
      CREATE ROLE nearsay LOGIN PASSWORD :'password';
      ALTER ROLE nearsay SET search_path = public;
      CREATE DATABASE nearsay OWNER nearsay;
      \connect nearsay
      CREATE EXTENSION vector;

volumes:
  database:
  models:
