# Put FOLDWISE_API_KEYS and POSTGRES_PASSWORD in .env first; docs/deployment.md shows how.
services:
  api:
    build: .
    init: true
    restart: unless-stopped
    ports:
      - "${FOLDWISE_PUBLISH:-127.0.0.1:8000}:8000"
    environment:
      FOLDWISE_API_KEYS: ${FOLDWISE_API_KEYS:?set it in .env}
      FOLDWISE_DATABASE_URL: postgresql://foldwise@database/foldwise
      FOLDWISE_DASK_SCHEDULER: ${FOLDWISE_DASK_SCHEDULER:-}
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    networks: [default, private]
    depends_on:
      database:
        condition: service_healthy

  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: foldwise
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    networks: [private]
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "foldwise"]
      interval: 2s
      retries: 30

  dask-scheduler:
    profiles: [dask]
    build: .
    init: true
    restart: unless-stopped
    command: ["dask", "scheduler", "--no-dashboard"]
    networks: [private]
    healthcheck:
      disable: true

  dask-worker:
    profiles: [dask]
    build: .
    init: true
    restart: unless-stopped
    command: ["dask", "worker", "tcp://dask-scheduler:8786", "--no-dashboard", "--preload", "foldwise"]
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    networks: [private]
    healthcheck:
      disable: true
    deploy:
      replicas: 2

networks:
  # A Dask cluster runs any code sent to it.
  private:
    internal: true

volumes:
  database:
