package main

import (
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// growth compares the controller's processor time for one more of something, at two sizes that differ tenfold.
type growth struct {
	measure string
	// small is the first size, and steps is how many are added and measured at each. They should span several
	// collections of garbage, since one more or less can change a short measurement by half.
	small, steps int
	// fill adds those from first up to size. No controller is running before, and none need be after.
	fill func(first, size int) error
	// add adds one, and returns once the controller has acted on it.
	add func(i int) error
}

func (b *bench) compare(g growth) error {
	var perStep []float64
	have := 0
	for _, size := range []int{g.small, max(10*g.small, g.small+g.steps)} {
		b.stopController()
		if err := g.fill(have, size); err != nil {
			return err
		}
		if err := errors.Join(b.startAndRest(), b.admit(), b.waitUntilIdle()); err != nil {
			return err
		}
		before, err := b.controllerCPU()
		// Each step ends before the next begins. Otherwise a slow controller would gain by handling several at once.
		for have = size; have < size+g.steps && err == nil; have++ {
			err = errors.Join(g.add(have), b.waitForPause(50*time.Millisecond))
		}
		after, afterErr := b.controllerCPU()
		if err := errors.Join(err, afterErr); err != nil {
			return err
		}
		perStep = append(perStep, 1000*(after-before)/float64(g.steps))
	}
	ratio := perStep[1] / perStep[0]
	report(fmt.Sprintf("%s, at %d against %d", g.measure, 10*g.small, g.small),
		fmt.Sprintf("%.1f ms of CPU against %.1f ms: %.2f times", perStep[1], perStep[0], ratio), "1.5 times", ratio <= 1.5)
	return nil
}

// oneMoreHTTPRoute attaches HTTPRoutes from many namespaces to one shared Gateway, each with a host of its own.
func (b *bench) oneMoreHTTPRoute() error {
	const parent = "namespace: " + edge + ", name: shared"
	err := b.Apply(b.ctx, `
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {`+parent+`, annotations: {maistra.io/manageRoute: 'true'}},
 spec: {gatewayClassName: istio, listeners: [{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {`+parent+`, labels: {gateway.networking.k8s.io/gateway-name: shared}},
 spec: {ports: [{name: http, port: 80}]}}`)
	if err != nil {
		return err
	}
	attach := func(i int) error {
		route := cluster.Ref(cluster.HTTPRoute, b.namespaceOf(i), nameOf(i))
		host := fmt.Sprintf("web%06d.example.com", i) // each comes last, and so is not listed in the Gateway's condition
		if err := b.Create(b.ctx, "author", cluster.AttachmentYAML(route, parent, host)); err != nil {
			return err
		}
		return b.SetAccepted(b.ctx, route, parent, "True")
	}
	return b.compare(growth{
		measure: "One more HTTPRoute", small: *gateways / 2, steps: 100,
		fill: func(first, size int) error {
			if err := inParallel(size-first, func(i int) error { return attach(first + i) }); err != nil {
				return err
			}
			_, err := b.time(size-first, added, b.start)
			return err
		},
		add: func(i int) error {
			var name string
			_, err := b.time(1, func(event watch.EventType, route metav1.Object) bool {
				name = route.GetName()
				return event == watch.Added
			}, func() error { return attach(i) })
			if err != nil {
				return err
			}
			route, err := b.routes.Namespace(edge).Get(b.ctx, name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			return b.admitRoute(route)
		},
	})
}

// oneMoreGuard guards the Routes of one namespace's Gateways, and waits for each to be saved in the store.
func (b *bench) oneMoreGuard() error {
	const steps = 200
	return b.compare(growth{
		measure: "One more guarded Route", small: *gateways / 2, steps: steps,
		fill: func(first, size int) error {
			had := b.size
			b.size = (size + steps + 1) / 2
			if err := inParallel(b.size-had, func(i int) error { return b.Create(b.ctx, "author", b.gatewayOf(had+i)) }); err != nil {
				return err
			}
			if _, err := b.time(2*(b.size-had), added, b.start); err != nil {
				return err
			}
			if err := inParallel(size-first, func(n int) error { return b.guardRoute(first + n) }); err != nil {
				return err
			}
			return b.settle()
		},
		add: func(n int) error {
			o, err := b.observe(b.configMapMeta)
			if err != nil {
				return err
			}
			defer o.Stop()
			saved := func(_ watch.EventType, object metav1.Object) bool { return object.GetNamespace() == home }
			_, err = o.time(1, saved, func() error { return b.guardRoute(n) })
			return err
		},
	})
}

// oneMoreControlPlane adds meshes that each have one member, with five Gateways.
func (b *bench) oneMoreControlPlane() error {
	const steps, each = 10, 5
	meshOf := func(m int) cluster.Mesh {
		return cluster.Mesh{Namespace: fmt.Sprint("plane", m), Members: []string{fmt.Sprint("member", m)}, Settings: withZone}
	}
	prepared := 0
	prepare := func(mesh cluster.Mesh) error {
		text := cluster.NamespaceYAML(mesh.Members...) + cluster.BackendYAML(mesh.Namespace, "ingressgateway")
		for i := range each {
			text += gatewayYAML(mesh.Members[0], nameOf(i), mesh.Namespace+"."+hostOf(i, 0))
		}
		return b.Apply(b.ctx, text)
	}
	return b.compare(growth{
		measure: "One more control plane", small: max(1, *gateways/50), steps: steps,
		fill: func(first, size int) error {
			err := inParallel(size+steps-prepared, func(m int) error { return prepare(meshOf(prepared + m)) })
			prepared = size + steps
			if err := errors.Join(err, inParallel(size-first, func(m int) error { return b.ApplyMesh(b.ctx, meshOf(first+m)) })); err != nil {
				return err
			}
			if _, err := b.time(each*(size-first), added, b.start); err != nil {
				return err
			}
			return b.admit()
		},
		add: func(m int) error {
			_, err := b.time(each, added, func() error { return b.ApplyMesh(b.ctx, meshOf(m)) })
			return err
		},
	})
}
