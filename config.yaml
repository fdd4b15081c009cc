# gaitid's config. Paths are relative to this file. docs/config.md lists every key.

store: gaitid.db # gallery and journal; one SQLite file, readable by its owner alone

cameras:
  lobby-thermal: # any name of letters, digits, - and _
    zone: lobby # its events go out on the topic identity.lobby
    source: /dev/video0 # a V4L2 device, an rtsp:// or http:// address, or a recording
    # preset: lepton # or boson, infiray, topdon
    ignore: [] # a polygon in pixels where nothing counts, or a list of them, as in [[0, 0], [60, 0], [60, 90]]

  # lobby-stereo:
  #   zone: lobby # fused with the thermal camera of the same zone
  #   source: /dev/video2 # side by side, or add right_source
  #   rig: rig.yaml # from `gaitid calibrate`

  # A recording stands in for a camera:
  # rehearsal:
  #   zone: lobby
  #   source: corridor.mp4
  #   replay: realtime # or fast: flat out, and no frame is dropped
  #   loop: true

events:
  # Subscribers of the service's user and group connect to ipc://gaitid.db.events, beside the store.
  # endpoint: tcp://127.0.0.1:5556 # also publish here, where every user of this host can read names
  candidates: false # true adds the nearest people to every event, strangers' events too

log:
  format: text # or json
  # file: gaitid.log # as well as stderr

matching:
  false_name_rate: 0.01 # the share of strangers' walks that may get a name

# review: { keep: 24h } # keeps everybody's silhouettes so long, to look at and to teach
# mqtt: { url: "mqtt://127.0.0.1:1883", home_assistant: true }
# webhooks: [{ url: "http://127.0.0.1:8123/api/webhook/ID", secret: "a long random text" }]
# backups: { folder: backups, every: 24h, keep: 7 }
# console_port: 8556 # the console and the HTTP API; `gaitid console` prints its address
# metrics_port: 9556 # for Prometheus
