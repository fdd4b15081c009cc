# One camera, on the node that it is plugged into. Copy this for each camera.
# For a stream, leave out the node selector, the device and `privileged`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: capture-lobby
spec:
  strategy: { type: Recreate } # a device has one reader
  selector:
    matchLabels: { gaitid/role: capture, gaitid/camera: lobby }
  template:
    metadata:
      labels: { gaitid/role: capture, gaitid/camera: lobby }
    spec:
      nodeSelector: { gaitid/camera-lobby: attached }
      securityContext:
        supplementalGroups: [44] # the node's video group
      containers:
        - name: gaitid
          command: [gaitid, run, --only, capture-lobby]
          securityContext:
            privileged: true # without a device plugin, a container can open a host's device in no other way
          resources:
            requests: { cpu: 50m, memory: 150Mi }
          volumeMounts:
            - { name: camera, mountPath: /dev/video0 }
      volumes:
        - { name: camera, hostPath: { path: /dev/video0, type: CharDevice } }
        - { name: state, emptyDir: {} }
        - name: keys
          secret:
            secretName: keys
            defaultMode: 0440
            items:
              - { key: capture.key_secret, path: capture.key_secret }
              - { key: vision.key, path: vision.key }
