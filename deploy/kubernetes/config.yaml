# Every pod reads this same config. It becomes a Secret, as it may hold passwords.
keys: /run/gaitid-keys
hosts:
  identification: tcp://identification:5560
  vision: tcp://vision-{n}.vision:5561
  vision_count: 2 # the same as the count in kustomization.yaml
cameras:
  lobby: { zone: lobby, source: /dev/video0 } # capture.yaml has a Deployment for each camera
log: { format: json }
console_port: 8556 # reach it with kubectl port-forward
