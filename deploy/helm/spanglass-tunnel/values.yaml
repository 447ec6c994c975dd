image:
  # Required. No image is published: build deploy/tunnel/Dockerfile and push it.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # The names of Secrets.
  pullSecrets: []

# Required. The server, such as https://spanglass.example.com.
url: ""
# Required. All that Spanglass may reach, such as loki.monitoring.svc:3100 or "*.monitoring.svc:9090".
allow: []

# The chart makes no Secret. Each of these names a key of one that exists; the first is required.
secrets:
  token: {name: "", key: token}
  # HTTPS_PROXY, which may hold a password.
  proxy: {name: "", key: proxy}
  # More CAs to trust for the server, in PEM.
  ca: {name: "", key: ca.crt}

# With two, either can be restarted and no call fails.
replicas: 2
resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 128Mi}

podAnnotations: {}
nodeSelector: {}
tolerations: []
