apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ior-gateway-limits
spec:
  policyName: ior-gateway-limits
  # To try the policy without refusing anything, use [Warn, Audit].
  validationActions: [Deny]
  matchResources:
    # Remove this selector to restrict every namespace, new ones included.
    namespaceSelector:
      matchLabels: {gateways.example.com/restricted: "true"}
