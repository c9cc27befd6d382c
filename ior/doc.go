// Package ior makes OpenShift Routes from Istio Gateways. It replaces the IOR
// in Maistra's istiod, and keeps its Route names and labels, so that an upgrade
// recreates nothing.
//
// [Plan] is a pure function from a Gateway and its surroundings to the changes
// that its Routes need. [Controller] follows informers, and carries plans out.
package ior
