---
- name: Wait until every region has a leader and all its replicas
  ansible.builtin.command:
    argv: "{{ [ebbkv_program, 'status', '--wait-healthy', ebbkv_patience | string] + ebbkv_here }}"
  changed_when: false
