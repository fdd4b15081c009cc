# Frames go only to vision, and features only to identification. Nothing else may come in.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nothing-else
spec:
  podSelector:
    matchExpressions: [{ key: gaitid/role, operator: Exists }]
  policyTypes: [Ingress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: vision
spec:
  podSelector: { matchLabels: { gaitid/role: vision } }
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{ podSelector: { matchLabels: { gaitid/role: capture } } }]
      ports: [{ port: 5561 }]
  egress:
    - to: [{ podSelector: { matchLabels: { gaitid/role: identification } } }]
      ports: [{ port: 5560 }]
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: identification
spec:
  podSelector: { matchLabels: { gaitid/role: identification } }
  policyTypes: [Ingress]
  ingress:
    - from: [{ podSelector: { matchLabels: { gaitid/role: vision } } }]
      ports: [{ port: 5560 }]
