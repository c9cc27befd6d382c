package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// selectors put each Route on two routers: internal, and one of the others.
var selectors = map[string]string{
	"default":  "routeSelector: {matchExpressions: [{key: private, operator: DoesNotExist}]}",
	"private":  "routeSelector: {matchExpressions: [{key: private, operator: Exists}]}",
	"internal": "routeSelector: {}",
}

func (b *bench) addRouters() error {
	errs := []error{b.Apply(b.ctx, cluster.NamespaceYAML(cluster.RouterNamespace))}
	for name, selector := range selectors {
		status := fmt.Sprintf("{availableReplicas: 2, selector: '', domain: %s.example.com, %s}", name, selector)
		errs = append(errs, b.Apply(b.ctx, cluster.IngressControllerYAML(name, selector)),
			b.SetStatus(b.ctx, cluster.Ref(cluster.IngressController, cluster.RouterNamespace, name), status))
	}
	return errors.Join(errs...)
}

// guardRoute gives a Route what an administrator would.
func (b *bench) guardRoute(n int) error {
	return b.Patch(b.ctx, b.routeOf(n), "metadata: {labels: {private: 'true'}, "+
		"annotations: {haproxy.router.openshift.io/ip_allowlist: 10.0.0.0/8 192.168.0.0/16}}")
}

// admit gives each Route that has no status the one that its two routers would write.
func (b *bench) admit() error {
	for options := (metav1.ListOptions{Limit: 2000}); ; {
		page, err := b.routes.List(b.ctx, options)
		if err != nil {
			return err
		}
		err = inParallel(len(page.Items), func(i int) error { return b.admitRoute(&page.Items[i]) })
		options.Continue = page.GetContinue()
		if err != nil || options.Continue == "" {
			return err
		}
	}
}

func (b *bench) admitRoute(route *unstructured.Unstructured) error {
	if route.Object["status"] != nil {
		return nil
	}
	routers := []string{"default", "internal"}
	if route.GetLabels()["private"] != "" {
		routers[0] = "private"
	}
	var entries []any
	for _, name := range routers {
		admitted := map[string]any{"type": "Admitted", "status": "True", "lastTransitionTime": time.Now().UTC().Format(time.RFC3339)}
		entries = append(entries, map[string]any{
			"host": cluster.Field(route, "spec.host"), "wildcardPolicy": "None", "conditions": []any{admitted},
			"routerName": name, "routerCanonicalHostname": "router-" + name + "." + name + ".example.com",
		})
	}
	// A patch, because the controller may be writing to the Route too.
	patch, err := json.Marshal(map[string]any{"status": map[string]any{"ingress": entries}})
	if err == nil {
		_, err = b.routeMeta.Namespace(route.GetNamespace()).Patch(b.ctx, route.GetName(), types.MergePatchType, patch,
			metav1.PatchOptions{FieldManager: "openshift-router"}, "status")
	}
	return err
}

// settle admits the Routes, and returns once the controller has said so on every Gateway and is idle.
func (b *bench) settle() error {
	if err := b.admit(); err != nil {
		return err
	}
	return cluster.Eventually(b.ctx, 3*time.Minute, func() error {
		if err := b.waitUntilIdle(); err != nil {
			return err
		}
		gateways, err := b.List(b.ctx, cluster.Gateway, "")
		for _, gateway := range gateways {
			conditions, _, _ := unstructured.NestedSlice(gateway.Object, "status", "conditions")
			if len(conditions) != 1 || conditions[0].(map[string]any)["status"] != "True" {
				return fmt.Errorf("the conditions of Gateway %s are %v", gateway.GetName(), conditions)
			}
		}
		return err
	})
}
