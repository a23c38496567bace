apiVersion: v2
name: pinot-router
description: A routing daemon for Apache Pinot. It installs beside Pinot's own chart and follows its ZooKeeper.
type: application
version: 0.1.0
kubeVersion: ">=1.25.0-0"
keywords: [pinot, routing]
