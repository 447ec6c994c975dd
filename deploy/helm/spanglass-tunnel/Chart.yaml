apiVersion: v2
name: spanglass-tunnel
description: Lets a hosted Spanglass reach the backends in this cluster
type: application
# A release sets both.
version: 0.0.0
appVersion: 0.0.0
kubeVersion: ">=1.27.0-0"
