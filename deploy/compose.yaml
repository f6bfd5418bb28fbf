# One server and its hourly rebuild, on one volume. See docs/production.md.
name: matinee

x-matinee: &matinee
  image: matinee:0.1.0
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  read_only: true
  cap_drop: [ALL]
  init: true
  restart: unless-stopped
  volumes:
    - store:/data
    - /tmp

services:
  server:
    <<: *matinee
    command: [serve, --host=0.0.0.0, --port=50051, --http-port=8080, --workers=2]
    environment:
      MATINEE_TLS_CERT: /run/secrets/tls.crt
      MATINEE_TLS_KEY: /run/secrets/tls.key
      MATINEE_KEYS_FILE: /run/secrets/keys
    secrets: [tls.crt, tls.key, keys]
    ports: ["50051:50051", "8080:8080"]
    stop_grace_period: 30s

  rebuild:
    <<: *matinee
    command: [rebuild, --every=1h]

secrets:
  tls.crt: { file: ../secrets/tls.crt }
  tls.key: { file: ../secrets/tls.key }
  keys: { file: ../secrets/keys }

volumes:
  store:
