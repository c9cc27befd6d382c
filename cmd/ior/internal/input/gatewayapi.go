package input

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// APIGateways stands for Gateway API's Gateways in Objects.Unread, whichever version the cluster serves.
var APIGateways = gatewayapi.Gateways.Newest()

// withGatewayAPI adds Gateway API's kinds to the others.
func withGatewayAPI(kinds map[string]store) map[string]store {
	kinds[gatewayapi.Gateways.Kind+"."+gatewayapi.Group] = addAPIGateway
	for _, api := range gatewayapi.Attachments {
		kinds[api.Kind+"."+api.Group] = addAttachment(api)
	}
	return kinds
}

func addAPIGateway(o *Objects, d *kube.Document) (err error) {
	o.APIGateways[keyOf(d)], err = gatewayapi.DecodeGateway(d)
	return err
}

func addAttachment(api *kube.API) store {
	return func(o *Objects, d *kube.Document) error {
		a, err := gatewayapi.DecodeAttachment(api, d)
		o.attachments.Set(a)
		o.traffic.keep(api, *d)
		return err
	}
}

// Surroundings returns what the objects hold that bears on the hosts of a Gateway API Gateway.
func (o *Objects) Surroundings(gw key) gatewayapi.Surroundings {
	around := gatewayapi.Surroundings{
		Attachments: o.attachments.Of(gw), Unread: map[*kube.API]sets.Set[string]{}, FromFiles: !o.Live,
		Labels: func(namespace string) (labels.Set, bool) {
			set, known := o.Namespaces[namespace]
			return set, known
		},
	}
	for _, api := range gatewayapi.Attachments {
		around.Unread[api] = o.Unread[api.Newest()]
	}
	return around
}

// DescribeAPIGateways returns Gateway API's Gateways with their hosts.
func (o *Objects) DescribeAPIGateways() map[types.NamespacedName]*gateway.Source {
	described := make(map[key]*gateway.Source, len(o.APIGateways))
	for name, g := range o.APIGateways {
		described[name] = g.Describe(o.Surroundings(name))
	}
	return described
}

// readGatewayAPI reads the Gateways, and if there are any, each kind that attaches to them and may be read.
func (r reader) readGatewayAPI(ctx context.Context) error {
	switch err := r.listAPI(ctx, gatewayapi.Gateways, addAPIGateway); {
	case apierrors.IsNotFound(err):
		r.unread(APIGateways, metav1.NamespaceAll)
		if !r.Scope.Runs(route.Istio) && !r.Scope.Ingresses {
			r.note("the cluster has no Gateway API Gateways")
		}
		return nil
	case apierrors.IsForbidden(err) && (r.Scope.Runs(route.Istio) || r.Scope.Ingresses):
		return nil // it has a note, and the other controllers have work of their own
	case err != nil || len(r.APIGateways) == 0:
		return err
	}
	var steps []step
	for _, api := range gatewayapi.Attachments {
		api := api
		steps = append(steps, func(ctx context.Context) error {
			if err := r.listAPI(ctx, api, addAttachment(api)); !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
				return err
			}
			return nil
		})
	}
	return r.together(ctx, steps...)
}

// listAPI is listScope under whichever version is served. What it could not read is filed under the newest.
func (r reader) listAPI(ctx context.Context, api *kube.API, add store) error {
	return api.Try(func(served Resource) error {
		err := r.listScope(ctx, served, add)
		r.Unread[api.Newest()], r.readAlone[api.Newest()] = r.Unread[served], r.readAlone[served]
		return err
	})
}

// selectsNamespaces reports whether the hosts of some Gateway API Gateway may depend on a Namespace's labels.
func (o *Objects) selectsNamespaces() bool {
	for _, g := range o.APIGateways {
		if g.SelectsNamespaces() {
			return true
		}
	}
	return false
}
