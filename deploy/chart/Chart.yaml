apiVersion: v2
name: ior
description: Makes OpenShift Routes from Gateways, and keeps the labels of Routes in step with their sources.
type: application
version: 0.1.0
