---
# Sets ebbkv_runs, and ebbkv_is_outdated if it was started with anything but what is staged. That is
# kept on the host, so a playbook that was cut short goes on where it was.
- name: Ask systemd about the node
  ansible.builtin.systemd_service: {name: ebbkv}
  register: ebbkv_unit

- name: See what it was started with
  ansible.builtin.lineinfile: {path: /etc/ebbkv/started-with, line: "{{ ebbkv_fingerprint }}", state: absent}
  check_mode: true
  changed_when: false
  register: ebbkv_started_with

- name: Sum that up
  ansible.builtin.set_fact:
    ebbkv_runs: "{{ ebbkv_unit.status.ActiveState == 'active' }}"
    ebbkv_is_outdated: "{{ ebbkv_started_with.found | default(0) == 0 }}"
