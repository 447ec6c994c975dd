# One replica and its Postgres. docs/operating/deploy.md says how to make the .env that this reads.
name: spanglass

x-settings: &settings
  # The password is apart from the URL so that it may hold any character.
  SPANGLASS_DATABASE_URL: postgres://spanglass@postgres/spanglass
  PGPASSWORD: ${SPANGLASS_DATABASE_PASSWORD:?set it in .env}
  SPANGLASS_MASTER_KEY: ${SPANGLASS_MASTER_KEY:?set it in .env}
  SPANGLASS_PUBLIC_URL: ${SPANGLASS_PUBLIC_URL:-http://localhost:8080}

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  spanglass:
    <<: *confined
    image: ${SPANGLASS_IMAGE:-spanglass}
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    environment:
      <<: *settings
      # Each is passed on if .env sets it.
      SPANGLASS_EGRESS_ALLOW:
      SPANGLASS_TRUSTED_PROXIES:
      SPANGLASS_ALLOWED_ORIGINS:
      SPANGLASS_AUDIT_RETENTION:
      SPANGLASS_WATCH_PERIOD:
      SPANGLASS_LOG_LEVEL:
      SPANGLASS_REDIS_URL:
      SPANGLASS_REFRESH_GRACE:
      SPANGLASS_OPS_LISTEN:
      SPANGLASS_CODE_RUNS:
      SPANGLASS_MONTY:
      SPANGLASS_ADVERTISE:
      SPANGLASS_DRAIN_DELAY: # add it to stop_grace_period
      SSL_CERT_FILE: # mount the file too
      GOGC:
      GOMEMLIMIT:
      OTEL_EXPORTER_OTLP_ENDPOINT:
      SPANGLASS_SIGNUP:
      SPANGLASS_OIDC_ISSUER:
      SPANGLASS_OIDC_CLIENT_ID:
      SPANGLASS_OIDC_CLIENT_SECRET:
      SPANGLASS_OIDC_NAME:
      SPANGLASS_SMTP_URL:
      SPANGLASS_MAIL_FROM:
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/8080 && printf 'GET /readyz HTTP/1.0\\r\\n\\r\\n' >&3 && grep -q '^HTTP/1.. 200' <&3"]
      interval: 5s
      start_period: 60s
    stop_grace_period: 25s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      SPANGLASS_DATABASE_PASSWORD: ${SPANGLASS_DATABASE_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./role.sql:/docker-entrypoint-initdb.d/role.sql:ro
    healthcheck:
      # Over TCP, which the server that runs role.sql does not yet listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      start_period: 60s
    restart: unless-stopped

  # The demo's backends have no authentication, so they publish no port. Their data goes with their containers.
  prometheus:
    profiles: [demo]
    image: prom/prometheus:v3.14.0
    command: [--config.file=/etc/demo.yaml, --storage.tsdb.path=/tmp/prometheus, --web.enable-remote-write-receiver]
    volumes: ["./demo/prometheus.yaml:/etc/demo.yaml:ro"]

  loki:
    profiles: [demo]
    image: grafana/loki:3.7.6
    command: [-config.file=/etc/demo.yaml]
    volumes: ["./demo/loki.yaml:/etc/demo.yaml:ro"]

  tempo:
    profiles: [demo]
    image: grafana/tempo:3.0.3
    command: [-config.file=/etc/demo.yaml]
    volumes: ["./demo/tempo.yaml:/etc/demo.yaml:ro"]

  demo:
    <<: *confined
    profiles: [demo]
    build: {context: ../.., dockerfile: deploy/Dockerfile, target: demo}
    environment: *settings
    depends_on:
      spanglass: {condition: service_healthy}
      prometheus: {condition: service_started}
      loki: {condition: service_started}
      tempo: {condition: service_started}

volumes:
  postgres:
