apiVersion: v1
kind: Service
metadata:
  name: vision
spec:
  clusterIP: None # each pod has a name of its own, as each camera goes to one of them
  publishNotReadyAddresses: true
  selector: { gaitid/role: vision }
  ports:
    - { name: frames, port: 5561 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: vision
spec:
  serviceName: vision
  podManagementPolicy: Parallel
  selector:
    matchLabels: { gaitid/role: vision }
  template:
    metadata:
      labels: { gaitid/role: vision }
    spec:
      containers:
        - name: gaitid
          command: [sh, -c, "exec gaitid run --only vision-$((POD_INDEX + 1))"]
          env:
            - name: POD_INDEX
              valueFrom: { fieldRef: { fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']" } }
          securityContext: { allowPrivilegeEscalation: false }
          resources:
            requests: { cpu: 1, memory: 500Mi }
      volumes:
        - name: keys
          secret:
            secretName: keys
            defaultMode: 0440
            items:
              - { key: vision.key_secret, path: vision.key_secret }
              - { key: capture.key, path: capture.key }
              - { key: identification.key, path: identification.key }
  volumeClaimTemplates:
    - metadata:
        name: state # a calibrated camera's landmarks, by which a move is noticed over a restart
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 100Mi } }
