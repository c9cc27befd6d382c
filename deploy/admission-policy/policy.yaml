# An administrator says on a Namespace what its Gateways may use. Tenants must
# not have the right to edit their Namespace.
#
#   labels:
#     gateways.example.com/restricted: "true"
#   annotations:
#     gateways.example.com/hosts: "shop.example.com, *.shop.example.com"
#     gateways.example.com/routers: "private, partner"
#
# An entry *.DOMAIN allows every host and wildcard below DOMAIN, but not DOMAIN
# itself. The entry * allows anything, and a missing annotation allows nothing.
#
# The policy covers Istio's Gateways, and those of Gateway API that ask for
# Routes. It does not limit the Routes or Ingresses that a tenant may create.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ior-gateway-limits
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [networking.istio.io, gateway.networking.k8s.io]
      apiVersions: ["*"]
      resources: [gateways]
      operations: [CREATE, UPDATE]
  matchConditions:
  - name: may-get-routes
    expression: >-
      request.resource.group == 'networking.istio.io' ||
      object.metadata.?annotations[?'maistra.io/manageRoute'].orValue('false') != 'false'
  # A Gateway from before the limits must still be able to lose its finalizers.
  - name: spec-labels-or-annotations-change
    expression: >-
      oldObject == null ||
      object.?spec != oldObject.?spec ||
      object.metadata.?labels != oldObject.metadata.?labels ||
      object.metadata.?annotations != oldObject.metadata.?annotations

  variables:
  # Set this to the label by which your IngressControllers select Routes. The
  # mesh's copyLabels must let it through.
  - name: routerLabel
    expression: "'router'"
  - name: allowedHosts
    expression: >-
      namespaceObject.metadata.?annotations[?'gateways.example.com/hosts'].orValue('')
      .split(',').map(entry, entry.trim().lowerAscii()).filter(entry, entry != '')
  - name: allowedRouters
    expression: >-
      namespaceObject.metadata.?annotations[?'gateways.example.com/routers'].orValue('')
      .split(',').map(entry, entry.trim()).filter(entry, entry != '')
  # This has a list of hosts for each server or listener. A listener with no
  # hostname takes whichever hosts its routes name, so it counts as *.
  - name: hosts
    expression: >-
      object.?spec.?servers.orValue([]).map(server, server.?hosts.orValue([])) +
      object.?spec.?listeners.orValue([]).map(listener, [listener.?hostname.orValue('*')])
  # A prefix such as "ns/" only says whose VirtualServices may bind to a host, so
  # it is dropped. The host * is refused, because it takes all of a shared
  # gateway's unclaimed traffic.
  - name: refusedHosts
    expression: >-
      variables.hosts.map(hosts, hosts
      .map(host, host.split('/', 2)[host.contains('/') ? 1 : 0].lowerAscii())
      .filter(host,
      !host.matches(r'^(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*$') ||
      !variables.allowedHosts.exists(entry,
      host == entry || entry.startsWith('*.') && host.endsWith(entry.substring(1)))))
      .filter(hosts, size(hosts) > 0)
  - name: excludedLabels
    expression: >-
      object.metadata.?annotations[?'maistra.io/exclude-labels'].orValue('')
      .split(',').map(pattern, pattern.trim()).filter(pattern, pattern != '')

  validations:
  - expression: "'*' in variables.allowedHosts || size(variables.refusedHosts) == 0"
    reason: Forbidden
    message: a host is not allowed by the namespace's annotation gateways.example.com/hosts
    messageExpression: >-
      'host ' + strings.quote(variables.refusedHosts[0][0]) +
      ' is not allowed; the namespace\'s annotation gateways.example.com/hosts allows [' +
      variables.allowedHosts.join(', ') + ']'
  # A ListenerSet could add any host.
  - expression: >-
      '*' in variables.allowedHosts ||
      object.?spec.?allowedListeners.?namespaces.?from.orValue('None') == 'None'
    reason: Forbidden
    message: spec.allowedListeners is not allowed while the namespace's annotation gateways.example.com/hosts limits its hosts
  # The label is required, because the default router takes Routes that have none.
  - expression: >-
      '*' in variables.allowedRouters ||
      object.metadata.?labels[?variables.routerLabel].orValue('') in variables.allowedRouters
    reason: Forbidden
    message: the router label is not allowed by the namespace's annotation gateways.example.com/routers
    messageExpression: >-
      'label ' + variables.routerLabel + ' must be one of [' + variables.allowedRouters.join(', ') +
      '], which the namespace\'s annotation gateways.example.com/routers allows'
  # A Gateway can withhold labels from its Routes, which would undo the rule
  # above. A bad pattern is refused too, because it stops labels from following.
  - expression: >-
      '*' in variables.allowedRouters ||
      size(variables.excludedLabels) <= 256 && variables.excludedLabels.all(pattern,
      size(pattern) <= 317 && pattern.matches(r'^[A-Za-z0-9._/*-]+$') &&
      !variables.routerLabel.matches('^' + pattern.replace('.', r'\.').replace('*', '.*') + '$'))
    reason: Forbidden
    message: annotation maistra.io/exclude-labels must hold valid patterns that do not match the router label
    messageExpression: >-
      'annotation maistra.io/exclude-labels must hold valid patterns that do not match the label ' +
      variables.routerLabel
  # With this annotation false, Routes would stay on a router that is no longer allowed.
  - expression: >-
      '*' in variables.allowedRouters ||
      object.metadata.?annotations[?'route.openshift.io/reconcile-labels'].orValue('true') == 'true'
    reason: Forbidden
    message: annotation route.openshift.io/reconcile-labels must be "true" or absent, so that Routes follow the router label
