# gaitid's config. Paths are relative to this file. docs/config.md lists every key.

store: gaitid.db # the gallery; one SQLite file, readable by its owner alone

cameras:
  lobby-thermal: # any name of letters, digits, - and _
    zone: lobby # its events go out on the topic identity.lobby
    source: /dev/video0 # a V4L2 device, an rtsp:// or http:// address, or a recording
    bits: 8 # 16 asks a device for raw counts
    ignore: [] # polygons in pixels where nothing counts, as in [[[0, 0], [60, 0], [60, 90], [0, 90]]]

  # A recording stands in for a camera:
  # rehearsal:
  #   zone: lobby
  #   source: corridor.mp4
  #   replay: realtime # or fast: flat out, and no frame is dropped
  #   loop: true

events:
  endpoint: tcp://127.0.0.1:5556 # where subscribers connect
  candidates: false # true adds the nearest people to every event, strangers' events too

log:
  format: text # or json
  # file: gaitid.log # as well as stderr
