---
- name: Restart rsyslog
  ansible.builtin.systemd_service: {name: rsyslog, state: restarted}

- name: Restart the monitors
  ansible.builtin.systemd_service: {name: "{{ item }}", state: restarted, enabled: true}
  loop: [prometheus, prometheus-alertmanager]
