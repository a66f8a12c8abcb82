apiVersion: v2
name: ebbkv
description: A key-value database for data that expires
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
