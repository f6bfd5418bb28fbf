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
      template:
        spec:
          restartPolicy: Never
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
