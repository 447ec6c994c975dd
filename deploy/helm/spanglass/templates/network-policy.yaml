{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "spanglass.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "spanglass.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 8080}]
      {{- with .Values.networkPolicy.publicFrom }}
      from: {{ toJson . }}
      {{- end }}
    # Replicas relay to each other's tunnels.
    - ports: [{port: 8080}]
      from:
        - podSelector:
            matchLabels:
              {{- include "spanglass.selector" . | nindent 14 }}
    {{- with .Values.networkPolicy.opsFrom }}
    - ports: [{port: 9090}]
      from: {{ toJson . }}
    {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - ports: [{port: 8080}]
      to:
        - podSelector:
            matchLabels:
              {{- include "spanglass.selector" . | nindent 14 }}
    # Tenants choose their backends' addresses, so this backs the server's own egress guard.
    - to:
        - ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]}
        - ipBlock: {cidr: "2000::/3"}
        {{- range .Values.egressAllow }}
        {{- if not (regexMatch `^([0-9]+(\.[0-9]+){3}|[0-9a-fA-F]*:[0-9a-fA-F.]*:[0-9a-fA-F:.]*)(/[0-9]+)?$` .) }}
        {{- fail (printf "egressAllow takes addresses and ranges, such as 10.96.14.7 or 10.20.0.0/16, and %q is neither" .) }}
        {{- end }}
        - ipBlock: {cidr: "{{ . }}{{ if not (contains "/" .) }}/{{ contains ":" . | ternary 128 32 }}{{ end }}"}
        {{- end }}
    {{- with .Values.networkPolicy.backendNamespaces }}
    # An ipBlock matches neither a Service's address nor, with some network plugins, any pod's.
    - to:
        - namespaceSelector:
            matchExpressions:
              - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
    {{- end }}
    {{- range .Values.networkPolicy.egress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
