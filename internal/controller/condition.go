package controller

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// verdictTime is how long the routers get to judge a Route before the condition goes on without them. It spares a new
// Gateway a write for each router, and each write to a Gateway can make istiod push its configuration.
const verdictTime = 5 * time.Second

// followCondition returns the engine.Result.Status that keeps a Gateway's RoutesReady true to its Routes.
// settled counts the hosts that were left out of source and plan.
func (c *Controller) followCondition(source *gateway.Source, plan *route.Plan, set *routers.Set, settled int) func([]route.Warning) *engine.StatusUpdate {
	return func(standing []route.Warning) *engine.StatusUpdate {
		if source.OptedOut != "" && len(source.Warnings) == 0 {
			return c.conditionUpdate(source, nil)
		}
		r := judge(source, plan, standing, set)
		r.Omitted = settled
		want := &metav1.Condition{
			Type: gateway.RoutesReady, Status: metav1.ConditionFalse, Reason: r.reason, Message: r.String(),
			ObservedGeneration: source.Generation, LastTransitionTime: metav1.NewTime(c.engine.Clock.Now()),
		}
		if r.reason == gateway.ReasonAdmitted {
			want.Status = metav1.ConditionTrue
		}
		update := c.conditionUpdate(source, want)
		if update != nil && r.unsettled {
			update.Delay = verdictTime
		}
		return update
	}
}

// conditionUpdate returns the write that gives a Gateway want, or no RoutesReady for nil. It returns nil if none is needed.
func (c *Controller) conditionUpdate(source *gateway.Source, want *metav1.Condition) *engine.StatusUpdate {
	have := source.Condition()
	if saysTheSame(have, want) {
		return nil
	}
	update := &engine.StatusUpdate{Resource: source.GroupVersionKind().GroupVersion().WithResource("gateways"), Change: "none"}
	if want != nil {
		update.Change = fmt.Sprint(source.UID, want.ObservedGeneration, want.Reason, want.Message)
		if have != nil && have.Status == want.Status && !have.LastTransitionTime.IsZero() {
			want.LastTransitionTime = have.LastTransitionTime
		}
	}
	status, err := source.StatusWith(want)
	if err != nil {
		c.engine.Log.V(1).Info("A Gateway's status cannot hold a condition", "gateway", source.Key().String(), "error", err.Error())
		return nil
	}
	update.Object = &kube.Document{TypeMeta: source.TypeMeta, Status: status, ObjectMeta: metav1.ObjectMeta{
		Namespace: source.Namespace, Name: source.Name, ResourceVersion: source.ResourceVersion,
	}}
	return update
}

func saysTheSame(have, want *metav1.Condition) bool {
	if have == nil || want == nil {
		return have == want
	}
	// An older istiod drops the generation each time it writes the status, and must not be fought over it.
	sameGeneration := have.ObservedGeneration == want.ObservedGeneration || have.ObservedGeneration == 0
	return sameGeneration && have.Status == want.Status && have.Reason == want.Reason && have.Message == want.Message
}

// withdrawCondition takes RoutesReady off a Gateway that has left the mesh and lost its Routes. It tries once, since the
// rights in that namespace go too.
func (c *Controller) withdrawCondition(ctx context.Context, name key) {
	source, err := c.config.Kind.Read(ctx, name)
	if source != nil {
		if update := c.conditionUpdate(source, nil); update != nil {
			err = update.Send(ctx, c.config.Client)
		}
	}
	if err != nil {
		c.engine.Log.V(1).Info("A Gateway that has left keeps its condition", "gateway", name.String(), "error", err.Error())
	}
}
