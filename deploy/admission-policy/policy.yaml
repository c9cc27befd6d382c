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
# The policy judges every Gateway, of Istio and of Gateway API, whether or not it
# gets Routes, because each can configure an ingress gateway that others' Routes
# lead to. It lets through only those for an egress gateway or a waypoint. It
# does not limit the Routes or Ingresses that a tenant may create.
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
  # An egress gateway's hosts are those of other sites, and a waypoint has none.
  # Neither gets a new Route unless it asks for one. An edit is let through only
  # if the Gateway was such a one before, since it may otherwise have Routes.
  - name: may-serve-ingress
    expression: >-
      !(oldObject == null ? [object] : [object, oldObject]).all(gateway,
      gateway.metadata.?annotations[?'maistra.io/manageRoute'].orValue('false') == 'false' &&
      (request.resource.group == 'networking.istio.io'
      ? [['istio', 'app'].map(key, gateway.?spec.?selector[?key].orValue('').lowerAscii().replace('regression', ''))]
      .all(names, names.exists(name, name.contains('egress')) && !names.exists(name, name.contains('ingress')))
      : gateway.spec.gatewayClassName == 'istio-waypoint' &&
      gateway.spec.listeners.all(listener, listener.protocol == 'HBONE')))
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
  - name: router
    expression: object.metadata.?labels[?variables.routerLabel].orValue('')
  # An Istio Gateway gets Routes unless it says otherwise, and Gateway API's only if it asks.
  - name: managed
    expression: >-
      (oldObject == null ? [object] : [object, oldObject]).map(gateway,
      gateway.metadata.?annotations[?'maistra.io/manageRoute']
      .orValue(request.resource.group == 'networking.istio.io' ? 'true' : 'false')
      .trim() in ['true', 'True', 'TRUE', 't', 'T', '1'])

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
      '*' in variables.allowedRouters || variables.router in variables.allowedRouters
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
  # They would also stay if the edit that moves them made the controller leave the Gateway alone.
  - expression: >-
      '*' in variables.allowedRouters || oldObject == null ||
      oldObject.metadata.?labels[?variables.routerLabel].orValue('') == variables.router ||
      (variables.managed[0] || !variables.managed[1]) &&
      oldObject.metadata.?labels[?'istio.io/rev'] == object.metadata.?labels[?'istio.io/rev']
    reason: Forbidden
    message: an edit of the router label may not also turn maistra.io/manageRoute off or change the label istio.io/rev, since Routes would not follow it
