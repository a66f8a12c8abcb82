---
- name: Prepare the release, which has the alerts
  ansible.builtin.import_tasks: unpack.yml

- name: Install Prometheus and Alertmanager
  ansible.builtin.apt:
    name: [prometheus, prometheus-alertmanager]
    install_recommends: false
    cache_valid_time: 86400

- name: Say where they listen
  ansible.builtin.copy:
    content: |
      ARGS="{{ item.flags }}"
    dest: /etc/default/{{ item.name }}
    mode: "0644"
  loop:
    - {name: prometheus, flags: "--web.listen-address={{ ebbkv_monitor_listen }}:9090"}
    - name: prometheus-alertmanager
      flags: --web.listen-address={{ ebbkv_monitor_listen }}:9093 --cluster.listen-address=
  notify: Restart the monitors

- name: Copy the alerts, their receivers, and the authority's certificate
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: /etc/prometheus/{{ item.name }}
    group: prometheus
    mode: "0640"
  loop:
    - {src: "{{ ebbkv_unpacked }}/share/ebbkv/monitoring/alerts.yml", name: ebbkv-alerts.yml}
    - {src: "{{ ebbkv_alertmanager_config }}", name: alertmanager.yml}
    - {src: "{{ ebbkv_secrets }}/ca.crt", name: ebbkv-ca.crt}
  notify: Restart the monitors

- name: Copy the password
  ansible.builtin.copy:
    content: "{{ ebbkv_password }}\n"
    dest: /etc/prometheus/ebbkv-password
    group: prometheus
    mode: "0640"
  no_log: true

- name: List the nodes and their hosts
  ansible.builtin.template:
    src: prometheus.yml.j2
    dest: /etc/prometheus/prometheus.yml
    mode: "0644"
    validate: promtool check config %s
  notify: Restart the monitors
