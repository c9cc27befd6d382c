package main

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// The allowlist that the administrator gives a host, and its annotation.
const (
	allowlist    = "10.0.0.0/8"
	allowlistKey = "haproxy.router.openshift.io/ip_allowlist"
)

// step fails unless the API server comes to show what its title says.
type step struct {
	title string
	show  func() error
}

// edit is an action, and the labels that the Route must then come to have.
type edit struct {
	title         string
	act           func() error
	source, route *unstructured.Unstructured
	labels        string
}

func (d demo) steps() []step {
	gateway, renamed := cluster.Ref(cluster.Gateway, "bookinfo", "bookinfo-gateway"), cluster.Ref(cluster.Gateway, "bookinfo", "storefront")
	route := cluster.Ref(cluster.Route, "istio-system", "bookinfo-bookinfo-gateway-684888c0ebb17f37")
	ingress, ingressRoute := cluster.Ref(cluster.Ingress, "bookinfo", "reviews"), cluster.Ref(cluster.Route, "bookinfo", "reviews-x7k2p")
	label := func(object *unstructured.Unstructured, labels string) error {
		return d.Patch(d.ctx, object, "metadata: {labels: {"+labels+"}}")
	}
	guard := "metadata: {labels: {router: private}, annotations: {" + allowlistKey + ": " + allowlist + "}}"
	edits := []edit{{
		"The Gateway has Argo CD's tracking label. Its Route does not, so Argo will not prune it.",
		func() error { return d.kubectl("apply", "-f", "../testdata/bookinfo") },
		gateway, route, "team=books,tier=web",
	}, {
		"One label changes on the Gateway, and another is removed.",
		func() error { return label(gateway, "team: novels, tier: null") },
		gateway, route, "team=novels",
	}, {
		"An administrator guards the Route with router=private and an allowlist. The Gateway changes again, and the guards stay.",
		func() error { return errors.Join(d.Patch(d.ctx, route, guard), label(gateway, "team: poetry")) },
		gateway, route, "router=private,team=poetry",
	}, {
		"The Route is deleted. It returns with a new UID, and with its guards.",
		func() error { return d.Client.Delete(d.ctx, route) },
		gateway, route, "router=private,team=poetry",
	}, {
		"The Gateway is deleted, and made again as storefront. The Route passes to it, with its UID and its guards.",
		func() error {
			successor := cluster.GatewayYAML("bookinfo", "storefront", "ingressgateway", "labels: {team: poetry, cost-centre: '42'}", "*")
			return errors.Join(d.Client.Delete(d.ctx, gateway), d.Apply(d.ctx, successor))
		},
		renamed, route, "cost-centre=42,router=private,team=poetry",
	}, {
		"The control plane gets the policy copyLabels: {exclude: [cost-centre]}. It takes effect with no restart.",
		func() error {
			return d.kubectl("-n", mesh.Namespace, "annotate", "smcp", "basic", "maistra.io/openshift-route=copyLabels: {exclude: [cost-centre]}")
		},
		renamed, route, "router=private,team=poetry",
	}, {
		"A public Ingress opts in to label reconciliation. The demo makes its Route, as OpenShift would.",
		func() error { return d.expose(ingress, cluster.OptIn+"labels: {"+public+": 'true'}") },
		ingress, ingressRoute, public + "=true",
	}, {
		"The Ingress is relabelled private. Its Route follows in place, and so leaves the public router.",
		func() error { return label(ingress, public+": null, router: private") },
		ingress, ingressRoute, "router=private",
	}}
	var steps []step
	for _, e := range edits {
		steps = append(steps, step{e.title, func() error { return d.show(e) }})
	}
	return append(steps,
		step{"The administrator declares a rule for " + adminHost + ". Its Gateway has no guard, and its Route is private.", d.declareRule},
		step{"A second team asks for that host, on the public router. It gets no Route, and is told why.", d.refuseSecondTeam},
		step{"A new Gateway has neither router's label. Why does its host not answer?", d.explain},
		step{"What is exposed now? No router runs here, so none has admitted a Route.", func() error { return d.ior(allowlist, "list") }},
	)
}

func (d demo) expose(ingress *unstructured.Unstructured, metadata string) error {
	if err := d.Apply(d.ctx, cluster.IngressYAML(ingress.GetNamespace(), ingress.GetName(), metadata)); err != nil {
		return err
	}
	made, err := d.Get(d.ctx, ingress)
	if err != nil {
		return err
	}
	return d.Create(d.ctx, cluster.RouteControllerManager, cluster.IngressRouteYAML(made.GetNamespace(), made.GetName(), "x7k2p", made.GetUID(), metadata))
}

func (d demo) show(e edit) error {
	if err := e.act(); err != nil {
		return err
	}
	route, err := d.waitForLabels(e.route, e.labels)
	if err != nil {
		return err
	}
	source, err := d.Get(d.ctx, e.source)
	if err != nil {
		return err
	}
	for _, u := range []*unstructured.Unstructured{source, route} {
		fmt.Printf("   %-7s %-55s uid %.8s  %s\n", u.GetKind(), types.NamespacedName{Namespace: u.GetNamespace(), Name: u.GetName()}, u.GetUID(), cluster.Labels(u))
	}
	return nil
}

func (d demo) waitForLabels(ref *unstructured.Unstructured, labels string) (route *unstructured.Unstructured, err error) {
	err = cluster.Eventually(d.ctx, time.Minute, func() (err error) {
		if route, err = d.Get(d.ctx, ref); err == nil && cluster.Labels(route) != labels {
			err = fmt.Errorf("the Route has labels %q, want %q", cluster.Labels(route), labels)
		}
		return err
	})
	return route, err
}
