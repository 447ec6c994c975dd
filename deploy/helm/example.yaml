# An install with an ingress, Redis, mail, single sign-on, and backends on a private network and in this cluster.
image: {repository: registry.example.com/spanglass, tag: 1.2.3}
publicURL: https://spanglass.example.com
secrets:
  databaseURL: {name: spanglass}
  masterKey: {name: spanglass}
  redisURL: {name: spanglass}
  oidcClientSecret: {name: spanglass}
  smtpURL: {name: spanglass}
mailFrom: Spanglass <spanglass@example.com>
env:
  SPANGLASS_OIDC_ISSUER: https://login.example.com
  SPANGLASS_OIDC_CLIENT_ID: spanglass
# The private network, and the Service of a Prometheus in the namespace monitoring.
egressAllow: [10.20.0.0/16, 10.96.14.7]
trustedProxies: [10.244.0.0/16]
ingress: {enabled: true, className: traefik, tlsSecret: spanglass-tls}
networkPolicy:
  backendNamespaces: [monitoring]
  publicFrom:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}
  opsFrom:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
