# Merge this into your own. The alert on silent agents goes by the job's name.
rule_files:
  - alerts.yml
scrape_configs:
  - job_name: gpuwhy
    scrape_interval: 15s
    authorization:
      credentials_file: /etc/prometheus/gpuwhy-token
    static_configs:
      - targets: ["node01:9477", "node02:9477"]
