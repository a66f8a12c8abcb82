route:
  receiver: operators
  # One message for a fault that several nodes of a cluster have.
  group_by: [alertname, cluster]

receivers:
  # This tells nobody until it is given a destination, such as:
  - name: operators
    # webhook_configs: [{url: "http://127.0.0.1:5001/"}]
