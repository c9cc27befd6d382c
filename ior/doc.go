// Package ior is all that Maistra's istiod imports to make OpenShift Routes from Istio Gateways. It replaces the stock
// IOR, and keeps its Route names and labels, so that an upgrade recreates nothing.
//
// The settings come from the variables IOR_COPY_LABELS, IOR_COPY_ANNOTATIONS, IOR_GATEWAY_NAMESPACES and IOR_ROUTERS,
// and from istiod's own PILOT_SCOPE_GATEWAY_TO_NAMESPACE.
package ior
