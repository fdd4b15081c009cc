apiVersion: v1
kind: Service
metadata:
  name: identification
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { gaitid/role: identification }
  ports:
    - { name: features, port: 5560 }
---
# With the outputs, the backups and the console. The store has one writer, so there is one replica.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: identification
spec:
  serviceName: identification
  replicas: 1
  selector:
    matchLabels: { gaitid/role: identification }
  template:
    metadata:
      labels: { gaitid/role: identification }
    spec:
      containers:
        - name: gaitid
          command: [gaitid, run, --only, identification]
          securityContext: { allowPrivilegeEscalation: false }
          resources:
            requests: { cpu: 250m, memory: 800Mi }
      volumes:
        - name: keys
          secret:
            secretName: keys
            defaultMode: 0440
            items:
              - { key: identification.key_secret, path: identification.key_secret }
              - { key: vision.key, path: vision.key }
  volumeClaimTemplates:
    - metadata:
        name: state # SQLite needs a block volume; a network file system will not do
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 10Gi } }
