# A fleet on one host. docs/fleet.md says how to start it and how far it is tested.

x-sepcat: &sepcat
  build: .
  environment:
    SEPCAT_DB: postgresql://sepcat@postgres:5432/sepcat
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a POSTGRES_PASSWORD in .env}
    SEPCAT_BROKER: redis://:${REDIS_PASSWORD:?choose a REDIS_PASSWORD of letters and digits in .env}@redis:6379/0

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: sepcat
      POSTGRES_DB: sepcat
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a POSTGRES_PASSWORD in .env}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["catalogue:/var/lib/postgresql/data"]
    shm_size: 256mb
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sepcat]
      interval: 2s
      retries: 30
    restart: unless-stopped

  # It holds only wake-ups, so it keeps nothing on disk.
  redis:
    image: redis:8
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?choose a REDIS_PASSWORD in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?choose a REDIS_PASSWORD in .env}
    ports: ["127.0.0.1:6379:6379"]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
      retries: 30
    restart: unless-stopped

  migrate:
    <<: *sepcat
    command: [sepcat, db, upgrade]
    depends_on:
      postgres: {condition: service_healthy}

  worker:
    <<: *sepcat
    command: [sepcat, worker, --concurrency, "${SEPCAT_CONCURRENCY:-2}"]
    depends_on:
      migrate: {condition: service_completed_successfully}
      redis: {condition: service_healthy}
    healthcheck:
      test: [CMD, sepcat, status]
      interval: 60s
    init: true
    stop_grace_period: 2m
    restart: unless-stopped

volumes:
  catalogue:
