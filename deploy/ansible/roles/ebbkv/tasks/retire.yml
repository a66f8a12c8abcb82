---
- name: Refuse to stop a node that has not been drained
  ansible.builtin.assert:
    that: hostvars[groups.ebbkv[0]].ebbkv_has_drained | default(false)
    fail_msg: The first host of the group ebbkv has to drain it; leave --limit out.
    quiet: true

- name: Stop the node for good
  ansible.builtin.systemd_service: {name: ebbkv, state: stopped, enabled: false}

- name: Delete its secrets and settings
  ansible.builtin.file: {path: /etc/ebbkv, state: absent}
