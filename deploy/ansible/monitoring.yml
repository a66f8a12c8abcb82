---
- name: Export the hosts' metrics, and ship the nodes' logs
  hosts: ebbkv
  become: true
  tasks:
    - name: Set them up
      ansible.builtin.import_role: {name: ebbkv, tasks_from: observe}

- name: Run Prometheus and Alertmanager
  hosts: ebbkv_monitor
  become: true
  tasks:
    - name: Set them up
      ansible.builtin.import_role: {name: ebbkv, tasks_from: monitor}
