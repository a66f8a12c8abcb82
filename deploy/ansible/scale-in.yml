---
- name: Drain the nodes of the group ebbkv_leaving, which need not be up
  hosts: ebbkv[0]
  become: true
  any_errors_fatal: true
  tasks:
    - name: Drain them
      ansible.builtin.import_role: {name: ebbkv, tasks_from: drain}

- name: Take the service and its secrets off them
  hosts: ebbkv_leaving
  become: true
  ignore_unreachable: true
  tasks:
    - name: Retire the host
      ansible.builtin.import_role: {name: ebbkv, tasks_from: retire}

- name: Have the others forget them
  hosts: ebbkv
  become: true
  tasks:
    - name: See who is left
      ansible.builtin.import_role: {name: ebbkv, tasks_from: survey}

    - name: Tell each node whom to join
      ansible.builtin.import_role: {name: ebbkv, tasks_from: join}

- name: Stop watching them
  ansible.builtin.import_playbook: monitoring.yml
