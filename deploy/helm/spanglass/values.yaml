image:
  # Required. No image is published: build and push your own.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # The names of Secrets.
  pullSecrets: []

# Required. The HTTPS URL that clients see.
publicURL: ""

# The chart makes no Secret. Each of these names a key of one that exists; the first two are required.
secrets:
  databaseURL: {name: "", key: database-url}
  masterKey: {name: "", key: master-key}
  # Without it, each replica counts rate limits for itself.
  redisURL: {name: "", key: redis-url}
  oidcClientSecret: {name: "", key: oidc-client-secret}
  # Such as smtp://user:password@host:587. Without it, no mail is sent.
  smtpURL: {name: "", key: smtp-url}
  # More CAs to trust, in PEM, as for a private Redis, mail server or identity provider. The file is /ca/ca.crt.
  ca: {name: "", key: ca.crt}

# Who mail comes from. Required with secrets.smtpURL.
mailFrom: ""

# Non-public ranges that every organisation may reach. The network policy opens those outside the cluster too.
egressAllow: []
# The ranges of the proxies whose X-Forwarded-For names the client, such as the ingress controller's pods.
trustedProxies: []
# How long a stopping replica goes on accepting calls, while it is taken out of the Service.
drainDelaySeconds: 10
# Any other setting, such as SPANGLASS_SIGNUP: oidc, or SPANGLASS_ALLOWED_ORIGINS: https://app.example.com.
env: {}

# Used only without autoscaling.
replicas: 2
autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 10
  targetCPUPercent: 70
disruptionBudget:
  enabled: true
  maxUnavailable: 1

resources:
  requests: {cpu: 250m, memory: 512Mi}
  limits: {memory: 2Gi}

service:
  port: 80
ingress:
  enabled: false
  className: ""
  # A call may take 50 seconds, so the controller's read timeout must be longer.
  annotations: {}
  # Leave it empty where TLS ends before the ingress.
  tlsSecret: ""

networkPolicy:
  enabled: true
  # Peers that may reach the public port. None means all.
  publicFrom: []
  # Peers that may reach /metrics and /debug/pprof, which have no authentication. None means nobody.
  opsFrom: []
  # The namespaces of backends in this cluster, such as [monitoring]. The server must allow their Services' addresses
  # too, through egressAllow or `spanglass org egress`.
  backendNamespaces: []
  # What may be reached besides DNS, public addresses, egressAllow and those. Narrow these to your Postgres and Redis,
  # and add the ranges outside the cluster that `spanglass org egress` allows, a private identity provider or mail
  # server, and an OTLP collector.
  egress:
    - ports: [{port: 5432}, {port: 6379}]

podAnnotations: {}
nodeSelector: {}
tolerations: []
