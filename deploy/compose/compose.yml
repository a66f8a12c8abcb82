# A cluster with TLS and a password on one machine, and its monitoring. See docs/containers.md.
# The number of nodes is in .env.
name: ebbkv

x-node: &node
  image: ebbkv:0.1.0
  pull_policy: never
  entrypoint:
    - sh
    - /etc/ebbkv/start.sh
    - --data=/var/lib/ebbkv/data
    - --memory=512MiB
    - --redis-addr=0.0.0.0:6379
    - --grpc-addr=0.0.0.0:2379
    - --http-addr=0.0.0.0:20180
    - --tls-dir=/etc/ebbkv/tls
    - --password-file=/etc/ebbkv/password
    - --join-timeout=1m
    - --log-format=json
  environment: &variables
    EBBKV_TLS_DIR: /etc/ebbkv/tls
  depends_on: &after-setup
    setup: {condition: service_completed_successfully}
  healthcheck:
    test: [CMD, curl, --fail, --silent, --cacert, /etc/ebbkv/tls/ca.crt, "https://localhost:20180/healthz"]
    interval: 5s
    start_period: 1m
  read_only: true
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 2m

services:
  setup:
    image: ebbkv:0.1.0
    build: ../..
    entrypoint: [sh, /setup.sh, "${NODES}"]
    volumes: [./setup.sh:/setup.sh:ro, ./start.sh:/start.sh:ro, authority:/var/lib/ebbkv, shared:/etc/ebbkv]

  node1:
    <<: *node
    profiles: [nodes-1, nodes-2, nodes-3, nodes-4, nodes-5, nodes-6, nodes-7]
    environment: {<<: *variables, NODE: node1}
    volumes: [node1:/var/lib/ebbkv, shared:/etc/ebbkv:ro]
    ports: ["127.0.0.1:6379:6379", "127.0.0.1:20180:20180"]
  node2:
    <<: *node
    profiles: [nodes-2, nodes-3, nodes-4, nodes-5, nodes-6, nodes-7]
    environment: {<<: *variables, NODE: node2}
    volumes: [node2:/var/lib/ebbkv, shared:/etc/ebbkv:ro]
    ports: ["127.0.0.1:6380:6379", "127.0.0.1:20181:20180"]
  node3:
    <<: *node
    profiles: [nodes-3, nodes-4, nodes-5, nodes-6, nodes-7]
    environment: {<<: *variables, NODE: node3}
    volumes: [node3:/var/lib/ebbkv, shared:/etc/ebbkv:ro]
    ports: ["127.0.0.1:6381:6379", "127.0.0.1:20182:20180"]
  node4:
    <<: *node
    profiles: [nodes-4, nodes-5, nodes-6, nodes-7]
    environment: {<<: *variables, NODE: node4}
    volumes: [node4:/var/lib/ebbkv, shared:/etc/ebbkv:ro]
    ports: ["127.0.0.1:6382:6379", "127.0.0.1:20183:20180"]
  node5:
    <<: *node
    profiles: [nodes-5, nodes-6, nodes-7]
    environment: {<<: *variables, NODE: node5}
    volumes: [node5:/var/lib/ebbkv, shared:/etc/ebbkv:ro]
    ports: ["127.0.0.1:6383:6379", "127.0.0.1:20184:20180"]
  node6:
    <<: *node
    profiles: [nodes-6, nodes-7]
    environment: {<<: *variables, NODE: node6}
    volumes: [node6:/var/lib/ebbkv, shared:/etc/ebbkv:ro]
    ports: ["127.0.0.1:6384:6379", "127.0.0.1:20185:20180"]
  node7:
    <<: *node
    profiles: [nodes-7]
    environment: {<<: *variables, NODE: node7}
    volumes: [node7:/var/lib/ebbkv, shared:/etc/ebbkv:ro]
    ports: ["127.0.0.1:6385:6379", "127.0.0.1:20186:20180"]

  prometheus:
    image: prom/prometheus:v3.5.0
    command: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/prometheus]
    group_add: ["10001"]  # To read the password.
    depends_on: *after-setup
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - shared:/etc/ebbkv:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  alertmanager:
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
    volumes:
      - ../monitoring/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager
    ports: ["127.0.0.1:9093:9093"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    group_add: ["10001"]
    depends_on: *after-setup
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /etc/ebbkv/password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/ebbkv.json
    volumes:
      - ./grafana/datasources.yml:/etc/grafana/provisioning/datasources/ebbkv.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/ebbkv.yml:ro
      - ../monitoring/grafana-dashboard.json:/etc/grafana/dashboards/ebbkv.json:ro
      - shared:/etc/ebbkv:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

volumes:
  authority:
  shared:
  prometheus:
  alertmanager:
  grafana:
  node1:
  node2:
  node3:
  node4:
  node5:
  node6:
  node7:
