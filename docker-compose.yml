name: recall

x-recall: &recall
  build: .
  restart: unless-stopped
  stop_grace_period: 30s  # `serve` takes up to 20 to finish its requests
  environment:
    DATABASE_URL: postgresql://recall@database/recall
    PGPASSFILE: /secrets/pgpass
    RECALL_API_KEY: ${RECALL_API_KEY:-}
  volumes:
    - data:/data
    - secrets:/secrets:ro
  depends_on:
    database:
      condition: service_healthy

services:
  # Makes a random database password on the first start, and keeps it in a volume.
  password:
    image: postgres:17
    network_mode: none
    volumes:
      - secrets:/secrets
    entrypoint:
      - sh
      - -ec
      - |
        umask 077
        cd /secrets
        test -s password || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > password
        echo "*:*:*:recall:$$(cat password)" > pgpass
        chown postgres password
        chown 10001 pgpass

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: recall
      POSTGRES_PASSWORD_FILE: /secrets/password
    volumes:
      - database:/var/lib/postgresql/data
      - secrets:/secrets:ro
    depends_on:
      password:
        condition: service_completed_successfully
    healthcheck:
      # Over TCP, because the server that sets up a new cluster listens on a socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, recall]
      interval: 2s
      retries: 30

  api:
    <<: *recall
    command: [serve, --host, 0.0.0.0, --no-worker]
    ports:
      - 127.0.0.1:${RECALL_PORT:-8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 90s

  worker:
    <<: *recall
    command: [worker]

volumes:
  data:
  database:
  secrets:
