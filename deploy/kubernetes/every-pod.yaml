# What all of gaitid's pods have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: gaitid
          image: gaitid
          securityContext:
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          # A camera's trouble is no reason to restart a pod, so these ask after the workers and not for health.
          startupProbe: { exec: { command: [gaitid, workers] }, periodSeconds: 10, timeoutSeconds: 8, failureThreshold: 60 }
          readinessProbe: { exec: { command: [gaitid, workers] }, periodSeconds: 30, timeoutSeconds: 8 }
          livenessProbe: { exec: { command: [gaitid, workers] }, periodSeconds: 60, timeoutSeconds: 8, failureThreshold: 5 }
          volumeMounts:
            - { name: config, mountPath: /etc/gaitid, readOnly: true }
            - { name: keys, mountPath: /run/gaitid-keys, readOnly: true }
            - { name: state, mountPath: /var/lib/gaitid }
            - { name: state, mountPath: /var/cache/gaitid, subPath: cache } # or each new pod would compile for a minute
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: config, secret: { secretName: config, defaultMode: 0440 } }
        - { name: tmp, emptyDir: {} }
