global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: ebbkv
    scheme: https
    tls_config: {ca_file: /etc/ebbkv/tls/ca.crt}
    authorization: {credentials_file: /etc/ebbkv/password}
    file_sd_configs:
      - files: [/etc/ebbkv/targets.yml]
