package kubernetes

// Role is the least that Spanglass needs, as a manifest to apply, with a token that does not expire. Its
// last part may be replaced by RoleBindings, and the names of the namespaces then lead to those.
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
metadata: {name: spanglass-namespaces}
rules: [{apiGroups: [""], resources: [namespaces], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: spanglass-namespaces}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: spanglass-namespaces}
subjects: [{kind: ServiceAccount, name: spanglass, namespace: default}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: spanglass}
rules:
- {apiGroups: [""], resources: [pods, events, services, nodes], verbs: [list]}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets, controllerrevisions], verbs: [list]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: spanglass}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: spanglass}
subjects: [{kind: ServiceAccount, name: spanglass, namespace: default}]
`
