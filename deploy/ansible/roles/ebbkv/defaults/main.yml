---
# The inventory has to set ebbkv_tarball. It may set these.

# For each host: where it stands, and its data directory, which may be a mount point.
ebbkv_zone: ""
ebbkv_data: /var/lib/ebbkv
# Further names that its certificate and its dashboard go by, such as a load balancer's.
ebbkv_names: []

# The rest are the same for all hosts. Any flags of `ebbkv serve`, by their names:
ebbkv_settings: {}
ebbkv_listen: 0.0.0.0
ebbkv_redis_port: 6379
ebbkv_grpc_port: 2379
ebbkv_http_port: 20180

# On the machine that runs Ansible: the password, the authority, and the certificates. They are
# made when first needed. Keep this folder, and keep it private.
ebbkv_secrets: "{{ inventory_dir }}/secrets"

# How long a restart waits for all replicas to catch up, before the playbook stops.
ebbkv_patience: 10m
# Lets scale-in.yml leave fewer nodes than a region has replicas.
ebbkv_allow_fewer_replicas: false

# The label `cluster` of metrics and logs.
ebbkv_cluster: ebbkv
# Prometheus and Alertmanager have no password, so by default they are reached by an SSH tunnel.
ebbkv_monitor_listen: 127.0.0.1
# The shipped one tells nobody. Give a copy of it a receiver.
ebbkv_alertmanager_config: "{{ ebbkv_unpacked }}/share/ebbkv/monitoring/alertmanager.yml"
# HOST:PORT of a collector that takes JSON lines over TCP. If it is set, rsyslog ships the logs.
ebbkv_log_collector: ""
