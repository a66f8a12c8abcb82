---
# Makes what is staged that which the next start uses.
- name: Link the release
  ansible.builtin.file: {src: "{{ item.src }}", dest: "{{ item.dest }}", state: link, follow: false}
  loop:
    - {src: "{{ ebbkv_staged }}", dest: "{{ ebbkv_current }}"}
    - {src: "{{ ebbkv_program }}", dest: /usr/local/bin/ebbkv}

- name: Install its unit, and the settings
  ansible.builtin.copy: {src: "{{ item.src }}", dest: "{{ item.dest }}", remote_src: true, mode: "0644"}
  loop:
    - {src: "{{ ebbkv_staged }}/share/ebbkv/ebbkv.service", dest: /etc/systemd/system/ebbkv.service}
    - {src: /etc/ebbkv/next/ebbkv.toml, dest: /etc/ebbkv/ebbkv.toml}

- name: Install the secrets
  ansible.builtin.copy:
    src: /etc/ebbkv/next/{{ item }}
    dest: /etc/ebbkv/{{ item }}
    remote_src: true
    group: ebbkv
    mode: "0640"
  loop: [password, tls/ca.crt, tls/tls.crt, tls/tls.key]

- name: Make room beside the unit
  ansible.builtin.file: {path: /etc/systemd/system/ebbkv.service.d, state: directory, mode: "0755"}

- name: Fit it to this host
  ansible.builtin.template:
    src: ansible.conf.j2
    dest: /etc/systemd/system/ebbkv.service.d/ansible.conf
    mode: "0644"
