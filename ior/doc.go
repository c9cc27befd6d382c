// Package ior makes OpenShift Routes from Istio Gateways. It replaces the IOR
// in Maistra's istiod, and keeps its Route names and labels, so that an upgrade
// recreates nothing.
package ior
