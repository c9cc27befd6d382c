apiVersion: v2
name: ior
description: Makes OpenShift Routes from Gateways, and keeps the labels of Routes in step with their sources.
type: application
version: 0.2.0
appVersion: 0.2.0
# The first with policy/v1, which is OpenShift 4.8. The -0 lets in a vendor's version, such as v1.27.4-eks.
kubeVersion: ">=1.21.0-0"
