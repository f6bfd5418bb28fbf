# Headless, so that a client sees every ready replica and spreads its calls over them.
apiVersion: v1
kind: Service
metadata:
  name: matinee
spec:
  clusterIP: None
  selector: { app: matinee }
  ports:
    - { name: grpc, port: 50051 }
    - { name: https, port: 8080 }
