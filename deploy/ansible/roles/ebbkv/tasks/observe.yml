---
- name: Install node_exporter, and rsyslog if logs are to be shipped
  ansible.builtin.apt:
    name: "{{ ['prometheus-node-exporter'] + (['rsyslog'] if ebbkv_log_collector else []) }}"
    install_recommends: false
    cache_valid_time: 86400

- name: Run node_exporter
  ansible.builtin.systemd_service: {name: prometheus-node-exporter, state: started, enabled: true}

- name: Ship the node's logs
  ansible.builtin.template:
    src: rsyslog.conf.j2
    dest: /etc/rsyslog.d/ebbkv.conf
    mode: "0644"
    validate: rsyslogd -N1 -f %s
  when: ebbkv_log_collector | length > 0
  notify: Restart rsyslog

- name: Stop shipping them
  ansible.builtin.file: {path: /etc/rsyslog.d/ebbkv.conf, state: absent}
  when: ebbkv_log_collector | length == 0
  notify: Restart rsyslog
