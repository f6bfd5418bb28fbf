"""The server: one service, behind a gRPC door and an HTTP one."""
