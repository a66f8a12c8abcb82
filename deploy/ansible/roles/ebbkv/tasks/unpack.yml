---
- name: Prepare the machine that runs Ansible  # noqa: run-once[task]
  delegate_to: localhost
  become: false
  run_once: true
  block:
    - name: Find the tarball
      ansible.builtin.stat: {path: "{{ ebbkv_tarball }}", checksum_algorithm: sha256, follow: true}
      register: ebbkv_tarball_file

    - name: Insist on it
      ansible.builtin.assert:
        that: ebbkv_tarball_file.stat.checksum is defined
        fail_msg: "{{ ebbkv_tarball }} is no file; run ./dev package, and set ebbkv_tarball."
        quiet: true

    - name: Name the release after its content
      ansible.builtin.set_fact:
        ebbkv_release: "{{ ebbkv_tarball_file.stat.checksum[:12] }}"

    - name: Make the folder of secrets
      ansible.builtin.file: {path: "{{ item }}", state: directory, mode: "0700"}
      loop: ["{{ ebbkv_secrets }}", "{{ ebbkv_unpacked }}"]

    - name: Unpack the release there
      ansible.builtin.command:  # noqa: command-instead-of-module
        argv: [tar, -xf, "{{ ebbkv_tarball }}", -C, "{{ ebbkv_unpacked }}", --strip-components=1]
        creates: "{{ ebbkv_unpacked }}/share/ebbkv/monitoring/alerts.yml"
