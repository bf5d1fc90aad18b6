apiVersion: v2
name: endpipe
description: Decides which addresses stand behind a Kubernetes Service
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
