apiVersion: apps/v1
kind: Deployment
metadata:
  name: matinee
spec:
  replicas: 3
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: { app: matinee }
  template:
    metadata:
      labels: { app: matinee }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: server
          image: matinee
          args: [serve, --host=0.0.0.0, --port=50051, --http-port=8080, --health-port=50052]
          envFrom:
            - secretRef: { name: matinee-storage }
          env:
            - { name: MATINEE_TLS_CERT, value: /etc/matinee/tls.crt }
            - { name: MATINEE_TLS_KEY, value: /etc/matinee/tls.key }
            - { name: MATINEE_KEYS_FILE, value: /etc/matinee/keys }
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: https, containerPort: 8080 }
          # The probes speak no TLS, so they have a port of their own. It opens once the replica
          # has copied the model and caught up with the log.
          startupProbe:
            grpc: { port: 50052 }
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            grpc: { port: 50052 }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            grpc: { port: 50052 }
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] } # for the Service to drop it first
          resources:
            requests: { cpu: "1", memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: scratch, mountPath: /tmp }
            - { name: access, mountPath: /etc/matinee, readOnly: true }
      volumes:
        - { name: scratch, emptyDir: {} }
        - name: access
          secret: { secretName: matinee-access, defaultMode: 288 } # 0440
