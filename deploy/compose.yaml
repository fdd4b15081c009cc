services:
  gaitid:
    build: { context: .., dockerfile: deploy/Dockerfile }
    restart: unless-stopped
    init: true
    stop_grace_period: 15s
    network_mode: host # so that the console stays on the host's loopback, with no port published
    # Every video device, whenever it is plugged in, and no other. A `devices` entry would need it at start.
    device_cgroup_rules: ["c 81:* rw"]
    group_add: ["${VIDEO_GID:-44}"]
    read_only: true
    cap_drop: [ALL]
    cap_add: [CHOWN, DAC_OVERRIDE, SETGID, SETPCAP, SETUID] # the entrypoint gives these up
    security_opt: ["no-new-privileges:true"]
    tmpfs: [/tmp]
    volumes:
      - ${GAITID_ETC:-/etc/gaitid}:/etc/gaitid:ro # config.yaml, and the rig files and keys beside it
      - /dev:/dev:ro
      - state:/var/lib/gaitid
      - cache:/var/cache/gaitid
volumes:
  state:
  cache:
