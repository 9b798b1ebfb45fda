# `make dist` sets VERSION and ARCH, and builds the files under dist/.
name: sluice
version: ${VERSION}
arch: ${ARCH}
platform: linux
section: net
priority: optional
maintainer: The Sluice authors
homepage: https://github.com/sluicemq/sluice
license: Apache-2.0
description: |-
  AMQP 0-9-1 message broker with queues and replayable streams
  Sluice works with RabbitMQ clients and management tools. A publisher confirm
  always means that a durable message is synced to disk.
depends: [init-system-helpers]
deb:
  predepends: [passwd]
  compression: xz
umask: 0o022

contents:
  - {src: "dist/sluice-linux-${ARCH}", dst: /usr/bin/sluice, expand: true, file_info: {mode: 0o755}}
  - {src: packaging/sluice.service, dst: /usr/lib/systemd/system/sluice.service, file_info: {mode: 0o644}}
  # It may come to hold a password.
  - {src: packaging/sluice.yaml, dst: /etc/sluice/sluice.yaml, type: config|noreplace, file_info: {mode: 0o640, group: sluice}}
  - {src: dist/staging/bash, dst: /usr/share/bash-completion/completions/sluice, file_info: {mode: 0o644}}
  - {src: dist/staging/zsh, dst: /usr/share/zsh/vendor-completions/_sluice, file_info: {mode: 0o644}}
  - {src: dist/staging/fish, dst: /usr/share/fish/vendor_completions.d/sluice.fish, file_info: {mode: 0o644}}
  - {src: LICENSE, dst: /usr/share/doc/sluice/copyright, file_info: {mode: 0o644}}
  - {src: README.md, dst: /usr/share/doc/sluice/README.md, file_info: {mode: 0o644}}
  - {src: docs/*.md, dst: /usr/share/doc/sluice/docs/, file_info: {mode: 0o644}}

scripts:
  preinstall: packaging/preinst
  postinstall: packaging/postinst
  preremove: packaging/prerm
  postremove: packaging/postrm
