# For a Prometheus in the cluster without the Operator. It needs a copy of the token, and leave to list the pods.
scrape_configs:
  - job_name: gpuwhy
    scrape_interval: 15s
    authorization:
      credentials_file: /etc/prometheus/gpuwhy-token
    kubernetes_sd_configs:
      - role: pod
        namespaces: { names: [gpuwhy] }
    relabel_configs:
      - { source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name], regex: gpuwhy, action: keep }
      - { source_labels: [__meta_kubernetes_pod_node_name], target_label: instance }
