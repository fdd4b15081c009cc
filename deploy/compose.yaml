services:
  gaitid:
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [run, --store, /var/lib/gaitid/gaitid.db]
    healthcheck:
      test: [CMD, gaitid, status, --store, /var/lib/gaitid/gaitid.db]
    restart: unless-stopped
    init: true
    stop_grace_period: 15s
    network_mode: host # so that events stay on the host's loopback, with no port published
    devices: [/dev/video0]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    tmpfs: [/tmp]
    volumes:
      - ../config.yaml:/etc/gaitid/config.yaml:ro
      - state:/var/lib/gaitid
      - cache:/var/cache/gaitid
volumes:
  state:
  cache:
