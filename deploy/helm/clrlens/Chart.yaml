apiVersion: v2
name: clrlens
description: Metrics, profiles and incidents of every .NET process on a node
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.30.0-0"
