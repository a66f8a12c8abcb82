---
# What the role derives. The inventory cannot change these.

# Of every node, by its name in the inventory. An IPv6 address is in brackets, as before a port.
ebbkv_addresses: >-
  {%- set found = {} -%}
  {%- for name in groups.ebbkv + groups.ebbkv_leaving | default([]) -%}
  {%- set host = hostvars[name].ebbkv_address | default(hostvars[name].ansible_host | default(name)) -%}
  {%- set _ = found.update({name: '[' ~ host ~ ']' if ':' in host else host}) -%}
  {%- endfor -%}
  {{ found }}

# On the machine that runs Ansible, which needs the program for `ebbkv cert`.
ebbkv_unpacked: "{{ ebbkv_secrets }}/.releases/{{ ebbkv_release }}"
ebbkv_password: >-
  {{ lookup('ansible.builtin.password', ebbkv_secrets ~ '/password', length=32, chars=['ascii_letters', 'digits']) }}

ebbkv_current: /opt/ebbkv/current
ebbkv_program: "{{ ebbkv_current }}/bin/ebbkv"
# The flags with which a tool reaches the node on its own host.
ebbkv_here:
  - --tls-dir=/etc/ebbkv/tls
  - --addr={{ ebbkv_addresses[inventory_hostname] }}:{{ ebbkv_grpc_port }}

ebbkv_own_settings:
  data: "{{ ebbkv_data }}"
  redis-addr: "{{ ebbkv_listen }}:{{ ebbkv_redis_port }}"
  grpc-addr: "{{ ebbkv_listen }}:{{ ebbkv_grpc_port }}"
  http-addr: "{{ ebbkv_listen }}:{{ ebbkv_http_port }}"
  http-host: "{{ ebbkv_names | join(',') }}"
  advertise-addr: "{{ ebbkv_addresses[inventory_hostname] }}:{{ ebbkv_grpc_port }}"
  label: "{{ 'zone=' ~ ebbkv_zone if ebbkv_zone | string else '' }}"
  password-file: /etc/ebbkv/password
  tls-dir: /etc/ebbkv/tls
  log-format: json
