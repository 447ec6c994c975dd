package kubernetes

// Role is the least that Spanglass needs, as a manifest to apply, with a token that does not expire.
const Role = `apiVersion: v1
kind: ServiceAccount
metadata: {name: spanglass, namespace: default}
---
apiVersion: v1
kind: Secret
metadata:
  name: spanglass
  namespace: default
  annotations: {kubernetes.io/service-account.name: spanglass}
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: spanglass}
rules:
- {apiGroups: [""], resources: [pods, events, services, nodes, namespaces], verbs: [list]}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets, controllerrevisions], verbs: [list]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: spanglass}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: spanglass}
subjects: [{kind: ServiceAccount, name: spanglass, namespace: default}]
`
