---
# Puts all that a node needs beside what it runs now, and has `ebbkv doctor` check that.
# Sets ebbkv_staged, the release's folder, and ebbkv_fingerprint, which tells all this apart.
- name: Prepare the release
  ansible.builtin.import_tasks: unpack.yml

- name: Read the authorities that the host trusts
  ansible.builtin.slurp: {src: /etc/ebbkv/tls/ca.crt}
  register: ebbkv_trusted
  failed_when: false

- name: Refuse the secrets of another cluster
  ansible.builtin.assert:
    that: ebbkv_theirs | regex_findall(ebbkv_pem) | intersect(ebbkv_ours | regex_findall(ebbkv_pem)) | length > 0
    fail_msg: >-
      {{ ebbkv_secrets }} lacks the authority that this host trusts; put back the folder that it was
      deployed with, or name that in ebbkv_secrets.
    quiet: true
  when: ebbkv_trusted.content is defined
  vars:
    ebbkv_pem: (?s)BEGIN.+?-END
    ebbkv_theirs: "{{ ebbkv_trusted.content | b64decode }}"
    ebbkv_ours: "{{ lookup('ansible.builtin.file', ebbkv_secrets ~ '/ca.crt', errors='ignore') or '' }}"

- name: Make or renew the node's certificate
  ansible.builtin.command:
    argv: >-
      {{ [ebbkv_unpacked ~ '/bin/ebbkv', 'cert', 'node', '--json', '--dir', ebbkv_secrets,
          '--name', 'node-' ~ inventory_hostname, '--', ebbkv_addresses[inventory_hostname]] + ebbkv_names }}
  delegate_to: localhost
  become: false
  register: ebbkv_certificate
  changed_when: ebbkv_certificate.rc == 0 and (ebbkv_certificate.stdout | from_json).changed

- name: Make or renew a client's certificate  # noqa: run-once[task]
  ansible.builtin.command:
    argv: ["{{ ebbkv_unpacked }}/bin/ebbkv", cert, client, --json, --dir, "{{ ebbkv_secrets }}"]
  delegate_to: localhost
  become: false
  run_once: true
  register: ebbkv_certificate
  changed_when: ebbkv_certificate.rc == 0 and (ebbkv_certificate.stdout | from_json).changed

- name: Add the user
  ansible.builtin.user:
    name: ebbkv
    system: true
    home: /var/lib/ebbkv
    create_home: false
    shell: /usr/sbin/nologin

- name: Look at the releases
  ansible.builtin.stat: {path: "{{ item }}", get_checksum: false}
  loop: ["{{ ebbkv_current }}", "/opt/ebbkv/releases/{{ ebbkv_release }}/.whole"]
  register: ebbkv_releases

- name: Choose one
  ansible.builtin.set_fact:
    ebbkv_staged: >-
      {{ ebbkv_releases.results[0].stat.lnk_source
         if ebbkv_keeps_release | default(false) and ebbkv_releases.results[0].stat.exists
         else '/opt/ebbkv/releases/' ~ ebbkv_release }}

- name: Make the folders
  ansible.builtin.file:
    path: "{{ item.path }}"
    state: directory
    owner: "{{ item.owner }}"
    group: ebbkv
    mode: "{{ item.mode }}"
  loop:
    - {path: "{{ ebbkv_staged }}", owner: root, mode: "0755"}
    - {path: /etc/ebbkv/tls, owner: root, mode: "0750"}
    - {path: /etc/ebbkv/next/tls, owner: root, mode: "0750"}
    - {path: "{{ ebbkv_data }}", owner: ebbkv, mode: "0750"}

- name: Install the release
  when: ebbkv_staged is search(ebbkv_release) and not ebbkv_releases.results[1].stat.exists
  block:
    - name: Unpack it
      ansible.builtin.unarchive:
        src: "{{ ebbkv_tarball }}"
        dest: "{{ ebbkv_staged }}"
        extra_opts: [--strip-components=1, --no-same-owner]

    - name: Mark it as whole
      ansible.builtin.copy: {content: "", dest: "{{ ebbkv_staged }}/.whole", mode: "0644"}

- name: Copy the secrets
  ansible.builtin.copy:
    content: "{{ item.value }}\n"
    dest: /etc/ebbkv/next/{{ item.key }}
    group: ebbkv
    mode: "0640"
  vars:
    ebbkv_own: "{{ ebbkv_secrets }}/node-{{ inventory_hostname }}"
    ebbkv_files:
      password: "{{ ebbkv_password }}"
      tls/ca.crt: "{{ lookup('ansible.builtin.file', ebbkv_own ~ '/ca.crt') }}"
      tls/tls.crt: "{{ lookup('ansible.builtin.file', ebbkv_own ~ '/tls.crt') }}"
      tls/tls.key: "{{ lookup('ansible.builtin.file', ebbkv_own ~ '/tls.key') }}"
  loop: "{{ ebbkv_files | dict2items }}"
  no_log: true
  register: ebbkv_secret_files

- name: Write the settings beside those in use
  ansible.builtin.template: {src: ebbkv.toml.j2, dest: /etc/ebbkv/next/ebbkv.toml, mode: "0644"}
  register: ebbkv_next_settings

- name: Run `ebbkv doctor`
  ansible.builtin.command:
    cmd: >-
      runuser -u ebbkv -- {{ ebbkv_staged }}/bin/ebbkv doctor --config /etc/ebbkv/next/ebbkv.toml
      --tls-dir /etc/ebbkv/next/tls --password-file /etc/ebbkv/next/password
  register: ebbkv_doctor
  changed_when: false

- name: Show its warnings
  ansible.builtin.debug:
    msg: "{{ ebbkv_doctor.stdout_lines | reject('match', 'ok ') }}"
  when: ebbkv_doctor.stdout_lines | reject('match', 'ok ') | length > 0

- name: Sum up what is staged
  ansible.builtin.set_fact:
    ebbkv_fingerprint: >-
      {{ ([ebbkv_staged, ebbkv_next_settings.checksum]
          + ebbkv_secret_files.results | map(attribute='checksum')) | join(' ') | hash('sha256') }}
