# For the Prometheus Operator. Add the labels that your Prometheus selects its PodMonitors by.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: gpuwhy
  namespace: gpuwhy
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gpuwhy
  podMetricsEndpoints:
    - port: http
      interval: 15s
      # A series' pod, namespace and container are the job's, not the agent's.
      honorLabels: true
      authorization:
        credentials: { name: gpuwhy-token, key: token }
      relabelings:
        - { sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance }
        - { targetLabel: job, replacement: gpuwhy }
        - { action: labeldrop, regex: pod|namespace|container }
