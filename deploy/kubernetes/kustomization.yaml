# docs/deployment.md says how to use these.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gaitid
resources: [capture.yaml, vision.yaml, identification.yaml, network-policy.yaml]
images:
  - { name: gaitid, newName: gaitid, newTag: latest } # wherever you have pushed it
replicas:
  - { name: vision, count: 2 }
secretGenerator:
  - { name: config, files: [config.yaml] }
patches:
  - path: every-pod.yaml
    target: { kind: (Deployment|StatefulSet) }
