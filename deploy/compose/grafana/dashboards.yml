apiVersion: 1
providers:
  - name: EbbKV
    type: file
    options: {path: /etc/grafana/dashboards}
