# Scrapes the nodes of targets.yml, and sends alerts to Alertmanager. See docs/monitoring.md.
# Relative paths start from this file's directory.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  # The alerts and the dashboard select by this name.
  - job_name: ebbkv
    file_sd_configs:
      - files: [targets.yml]

    # For nodes with --password-file:
    # authorization: {credentials_file: password}

    # For nodes with --tls-cert:
    # scheme: https
    # tls_config: {ca_file: ca.pem}
