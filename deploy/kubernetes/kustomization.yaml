# It needs the Secrets matinee-access and matinee-storage. See docs/production.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, cronjob.yaml]
images:
  - name: matinee
    newName: matinee # Put your own image here.
    newTag: 0.1.0
