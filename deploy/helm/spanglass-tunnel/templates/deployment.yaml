{{- $_ := required "set secrets.token.name to a Secret that holds the tunnel's token" .Values.secrets.token.name }}
{{- if not (join "" .Values.allow) }}
{{- fail "set allow to the backends that Spanglass may reach, such as {loki.monitoring.svc:3100}" }}
{{- end }}
{{- $selector := dict "app.kubernetes.io/name" .Chart.Name "app.kubernetes.io/instance" .Release.Name -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) | trunc 63 | trimSuffix "-" }}
  labels: {{ toJson $selector }}
spec:
  replicas: {{ .Values.replicas }}
  # A client opens no port, so it has no probe. This gives a new one time to connect, or to fail.
  minReadySeconds: 10
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ toJson $selector }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Requests in flight get 35 seconds.
      terminationGracePeriodSeconds: 40
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - {{ kindIs "string" . | ternary (dict "name" .) . | toJson }}
        {{- end }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ toJson $selector }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tunnel
          image: {{ required "set image.repository" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            - {name: SPANGLASS_URL, value: {{ required "set url to the server's, such as https://spanglass.example.com" .Values.url | quote }}}
            - {name: SPANGLASS_TUNNEL_ALLOW, value: {{ join "," .Values.allow | quote }}}
            {{- range $variable, $secret := dict "SPANGLASS_TUNNEL_TOKEN" .Values.secrets.token "HTTPS_PROXY" .Values.secrets.proxy }}
            {{- if $secret.name }}
            - name: {{ $variable }}
              valueFrom:
                secretKeyRef: {name: {{ $secret.name | quote }}, key: {{ $secret.key | quote }}}
            {{- end }}
            {{- end }}
            {{- if .Values.secrets.ca.name }}
            - {name: SPANGLASS_TUNNEL_CA_FILE, value: /ca/ca.crt}
          volumeMounts:
            - {name: ca, mountPath: /ca, readOnly: true}
            {{- end }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      {{- if .Values.secrets.ca.name }}
      volumes:
        - name: ca
          secret:
            secretName: {{ .Values.secrets.ca.name | quote }}
            items: [{key: {{ .Values.secrets.ca.key | quote }}, path: ca.crt}]
      {{- end }}
