package main

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// The host that a rule keeps private, and that rule.
const (
	adminHost = "admin.example.com"
	adminRule = "hosts: [" + adminHost + "], owners: [bookinfo], routers: [private], labels: {router: private}, allowlist: [" + allowlist + "]"
)

// declareRule shows a Gateway with no guard of its own getting a private Route.
func (d demo) declareRule() error {
	fmt.Printf("   Rule    {%s}\n", adminRule)
	gateway := cluster.Ref(cluster.Gateway, "bookinfo", "admin")
	route := cluster.Ref(cluster.Route, mesh.Namespace, cluster.RouteName("bookinfo", "admin", adminHost))
	manifests := cluster.HostRulesYAML("ior-system", adminRule) + cluster.GatewayYAML("bookinfo", "admin", "ingressgateway", "labels: {team: books}", adminHost)
	if err := d.show(edit{"", func() error { return d.Apply(d.ctx, manifests) }, gateway, route, "router=private,team=books"}); err != nil {
		return err
	}
	made, err := d.Get(d.ctx, route)
	if err == nil && made.GetAnnotations()[allowlistKey] != allowlist {
		err = errors.New("the Route lacks the rule's allowlist")
	}
	return err
}

// refuseSecondTeam shows that another team's public Gateway gets no Route for that host.
func (d demo) refuseSecondTeam() error {
	if err := d.Apply(d.ctx, cluster.GatewayYAML("promo", "admin", "ingressgateway", "labels: {"+public+": 'true'}", adminHost)); err != nil {
		return err
	}
	var refusal *unstructured.Unstructured
	err := cluster.Eventually(d.ctx, time.Minute, func() error {
		events, err := d.List(d.ctx, cluster.Event, "promo")
		for _, event := range events {
			if cluster.Field(&event, "reason") == "RuleBroken" {
				refusal = &event
				return nil
			}
		}
		return errors.Join(errors.New("the Gateway has no Event RuleBroken"), err)
	})
	if err != nil {
		return err
	}
	fmt.Printf("   Gateway promo/admin: RuleBroken: %s\n", cluster.Field(refusal, "message"))
	routes, err := d.List(d.ctx, cluster.Route, mesh.Namespace)
	for _, route := range routes {
		if route.GetLabels()["maistra.io/gateway-namespace"] == "promo" {
			return fmt.Errorf("the second team has the Route %s", route.GetName())
		}
	}
	return err
}
