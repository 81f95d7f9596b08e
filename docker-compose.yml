name: epochal

x-epochal: &epochal
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 15s
  # Every setting in .env reaches the containers, except those that `environment` overrides.
  env_file:
    - path: .env
      required: false
  volumes:
    - caches:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

# Paths and addresses in .env are the host's. An empty value gives the default.
x-places: &places
  EPOCHAL_HOME: /data
  EPOCHAL_DATA_DIR: ""
  EPOCHAL_URL: ""
  NUMBA_CACHE_DIR: /data/kernels
  EPOCHAL_DATABASE_URL: postgresql://epochal:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}@postgres:5432/epochal
  EPOCHAL_BROKER_URL: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD}@redis:6379/0

services:
  api:
    <<: *epochal
    command: [serve, --host, 0.0.0.0, --port, "8000", --workers, "0", --web-workers, "${EPOCHAL_WEB_WORKERS:-2}"]
    environment:
      <<: *places
      EPOCHAL_API_KEY: ${EPOCHAL_API_KEY:?set EPOCHAL_API_KEY}
      EPOCHAL_PREDICT_KEY: ${EPOCHAL_PREDICT_KEY:-}
    ports:
      - ${EPOCHAL_PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *epochal
    command: [worker, --workers, "${EPOCHAL_SLOTS:-2}"]
    environment:
      <<: *places
      EPOCHAL_API_KEY: ""
      EPOCHAL_PREDICT_KEY: ""
    healthcheck:
      test: [CMD, epochal, worker, --check]
      interval: 30s
      start_period: 30s

  postgres:
    image: postgres:17
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: epochal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, epochal]
      interval: 5s

  # Redis carries only wake-ups, so it saves nothing.
  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set REDIS_PASSWORD}
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep PONG"]
      interval: 5s

volumes:
  caches:
  database:
