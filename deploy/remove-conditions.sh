#!/bin/sh
# Takes the condition maistra.io/RoutesReady off every Gateway, and leaves the rest of its status. Run it once the
# controller has stopped for good. It needs oc 4.11 or later, and is safe to run again.
set -eu

# This prints the namespace and name of each Gateway that has the condition, and its position in the list.
# shellcheck disable=SC2016
template='{{range $g := .items}}{{with $g.status}}{{range $i, $c := .conditions}}{{if eq (print $c.type) "maistra.io/RoutesReady"}}
{{- println $g.metadata.namespace $g.metadata.name $i}}{{end}}{{end}}{{end}}{{end}}'

for kind in gateways.networking.istio.io gateways.gateway.networking.k8s.io; do
	installed=$(oc get crd "$kind" --ignore-not-found -o name)
	[ -n "$installed" ] || continue
	gateways=$(oc get "$kind" --all-namespaces -o go-template="$template")
	[ -n "$gateways" ] || continue
	# The test fails the patch if another controller has reordered the list since.
	echo "$gateways" | while read -r namespace name i; do
		oc -n "$namespace" patch "$kind" "$name" --subresource=status --type=json -p '[
			{"op": "test", "path": "/status/conditions/'"$i"'/type", "value": "maistra.io/RoutesReady"},
			{"op": "remove", "path": "/status/conditions/'"$i"'"}]'
	done
done
