---
# A member has --join too, so that with a lost disk it can never start alone and serve nothing.
# That is read at the next start, and needs no restart.
- name: Say whom to join
  ansible.builtin.copy:
    content: |
      JOIN={{ '--join=' ~ ebbkv_addresses[ebbkv_others[0]] ~ ':' ~ ebbkv_grpc_port if ebbkv_others else '' }}
    dest: /etc/ebbkv/join
    mode: "0644"
  vars:
    ebbkv_seeds: "{{ ebbkv_members or (ebbkv_holders + groups.ebbkv)[:1] }}"
    ebbkv_others: "{{ ebbkv_seeds | reject('eq', inventory_hostname) }}"
