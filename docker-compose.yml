# A three-node NATS cluster, workers and an unreliable sample receiver.
#
#   docker compose up --build --scale worker=3
#   docker compose run --rm nats pub orders.created '{"id":7,"fail":9}'
#   docker compose exec worker redrive list
#   docker compose port worker 8484     # the monitor; its token is "redrive"
#
# It is for trying Redrive out: NATS has no accounts here, and every port is
# published on loopback only. See docs/deployment.md.

x-nats: &nats
  image: ${NATS_IMAGE:-nats:2.15-alpine}
  restart: unless-stopped
  stop_grace_period: 30s
  healthcheck:
    test: ["CMD", "wget", "-q", "-O", "/dev/null", "http://127.0.0.1:8222/healthz"]
    interval: 2s
    timeout: 5s
    retries: 15
    start_period: 60s

x-redrive: &redrive
  build:
    context: .
    args:
      GO_IMAGE: ${GO_IMAGE:-golang:1.26-alpine}
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # With --no_advertise, clients on the host are not sent to the containers' own addresses.
  nats-1:
    <<: *nats
    command: >-
      --name nats-1 --jetstream --store_dir /data --http_port 8222 --no_advertise
      --cluster_name redrive --cluster nats://0.0.0.0:6222 --routes nats://nats-1:6222,nats://nats-2:6222,nats://nats-3:6222
    ports: ["127.0.0.1:${NATS_1_PORT:-4222}:4222"]
    volumes: ["nats-1:/data"]

  nats-2:
    <<: *nats
    command: >-
      --name nats-2 --jetstream --store_dir /data --http_port 8222 --no_advertise
      --cluster_name redrive --cluster nats://0.0.0.0:6222 --routes nats://nats-1:6222,nats://nats-2:6222,nats://nats-3:6222
    ports: ["127.0.0.1:${NATS_2_PORT:-4223}:4222"]
    volumes: ["nats-2:/data"]

  nats-3:
    <<: *nats
    command: >-
      --name nats-3 --jetstream --store_dir /data --http_port 8222 --no_advertise
      --cluster_name redrive --cluster nats://0.0.0.0:6222 --routes nats://nats-1:6222,nats://nats-2:6222,nats://nats-3:6222
    ports: ["127.0.0.1:${NATS_3_PORT:-4224}:4222"]
    volumes: ["nats-3:/data"]

  worker:
    <<: *redrive
    restart: unless-stopped
    stop_grace_period: 35s # longer than REDRIVE_SHUTDOWN_TIMEOUT
    depends_on:
      nats-1: {condition: service_healthy}
      nats-2: {condition: service_healthy}
      nats-3: {condition: service_healthy}
      receiver: {condition: service_healthy}
    ports: ["127.0.0.1::8484"] # a free port for each replica
    volumes:
      - ./flows/examples:/etc/redrive:ro
      - mail-certificate:/mail:ro
    environment:
      NATS_URL: &servers nats://nats-1:4222,nats://nats-2:4222,nats://nats-3:4222
      REDRIVE_FLOWS: ${EXAMPLE:-http-retry}.yaml
      REDRIVE_SHUTDOWN_TIMEOUT: 25s
      REDRIVE_HTTP_TOKEN: ${REDRIVE_HTTP_TOKEN:-redrive}
      REDRIVE_SMTP_URL: smtp://mailpit:1025
      REDRIVE_SMTP_FROM: redrive@example.com
      SSL_CERT_DIR: /mail # trusted in addition to the image's CAs
      # The variables of the example files.
      RECEIVER_URL: http://receiver:8080/orders
      ERP_URL: http://receiver:8080/erp
      CRM_URL: http://receiver:8080/crm
      WAREHOUSE_URL: http://receiver:8080/warehouse
      RETRY_DELAY: ${RETRY_DELAY:-2s}

  # An order with "fail": N gets a 503 on its first N attempts; one with "quantity": 0 gets a 422.
  receiver:
    <<: *redrive
    restart: unless-stopped
    command: ["sample-receiver", ":8080"]
    environment:
      REDRIVE_HTTP_ADDR: ":8080" # where the image's health check asks

  # docker compose run --rm nats kv ls redrive
  nats:
    image: ${NATS_BOX_IMAGE:-natsio/nats-box:latest}
    profiles: [cli]
    entrypoint: ["nats"]
    environment:
      NATS_URL: *servers

  # EXAMPLE=notify-and-retry docker compose --profile mail up --build, then http://127.0.0.1:8025
  mailpit:
    image: ${MAILPIT_IMAGE:-axllent/mailpit:latest}
    profiles: [mail]
    depends_on:
      mail-certificate: {condition: service_completed_successfully}
    ports: ["127.0.0.1:${MAILPIT_PORT:-8025}:8025"]
    volumes: ["mail-certificate:/mail:ro"]
    environment:
      MP_SMTP_TLS_CERT: /mail/cert.pem
      MP_SMTP_TLS_KEY: /mail/key.pem

  # Workers send mail to another host only over TLS, so Mailpit gets a certificate.
  mail-certificate:
    <<: *redrive
    profiles: [mail]
    user: "0:0" # who owns a new volume
    command: ["sample-certificate", "/mail", "mailpit"]
    volumes: ["mail-certificate:/mail"]
    healthcheck: {disable: true}

volumes:
  nats-1:
  nats-2:
  nats-3:
  mail-certificate:
