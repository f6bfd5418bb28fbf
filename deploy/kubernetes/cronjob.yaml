apiVersion: batch/v1
kind: CronJob
metadata:
  name: matinee-rebuild
spec:
  schedule: "0 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 21600 # so that one that is stuck does not block the rest
      template:
        spec:
          restartPolicy: Never
          shareProcessNamespace: true # so that the builder is not process 1, and SIGTERM ends it
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: rebuild
              image: matinee
              args: [rebuild, --if-due]
              envFrom:
                - secretRef: { name: matinee-storage }
              resources:
                requests: { cpu: "2", memory: 4Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: scratch, mountPath: /tmp }
          volumes:
            - { name: scratch, emptyDir: {} }
