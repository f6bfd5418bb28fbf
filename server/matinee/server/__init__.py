"""The server: one service, over gRPC and over HTTP."""
