package simulate

import (
	"fmt"
	"sort"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
)

// Pending is the reason of a router that has not answered, where its answer cannot be predicted.
const Pending = "Pending"

// Answer is one router's verdict on a Route.
type Answer struct {
	Router string `json:"name"`
	// Reason is Admitted, Pending, or why the router rejects the Route.
	Reason string `json:"reason"`
	// Predicted is set unless the Route's status gives the answer.
	Predicted bool `json:"predicted"`
	// Since is when the router admitted the Route, if the status says so.
	Since *metav1.Time `json:"-"`
	// Cause and Remedy explain a rejection, and Holder is the Route that is in the way.
	Cause, Remedy string       `json:"-"`
	Holder        *route.Route `json:"-"`
}

// Admits reports whether the router serves the Route.
func (a Answer) Admits() bool { return a.Reason == string(Admitted) }

// predictable holds the reasons that follow from the Routes and the routers' settings alone.
var predictable = sets.New(Admitted, HostAlreadyClaimed, RouteNotAdmitted)

// Answers returns the routers' verdicts on one of state's Routes, in the order of their names. For a Route that is
// as it was stored, its status wins over a prediction. For one that would change, only a rejection that cannot be
// predicted does, such as that of a certificate. On a cluster no router is assumed.
func (r *Run) Answers(state *State, of *route.Route, stored bool) []Answer {
	answers := map[string]Answer{}
	for _, entry := range route.StatusOf(of).Ingress {
		a, answered := answerIn(entry, of)
		if answered && !state.Routers.HasLeft(of, a.Router) && (stored || !predictable.Has(Outcome(a.Reason))) {
			answers[a.Router] = a
		}
	}
	selecting := state.Routers.Selecting(of)
	if state.RoutersAssumed() && !r.Live && len(answers) == 0 {
		selecting.Insert("default")
	}
	for name := range selecting {
		said, answered := answers[name]
		switch {
		case answered && said.Admits():
		case answered:
			answers[name] = r.explained(said, predictionOf(state, of, name))
		case r.canPredict(of, name):
			answers[name] = predictionOf(state, of, name)
		default:
			answers[name] = Answer{Router: name, Reason: Pending}
		}
	}

	sorted := make([]Answer, 0, len(answers))
	for _, a := range answers {
		sorted = append(sorted, a)
	}
	sort.Slice(sorted, func(i, j int) bool { return sorted[i].Router < sorted[j].Router })
	return sorted
}

// canPredict reports whether a prediction would rest on no assumption about a cluster.
func (r *Run) canPredict(of *route.Route, router string) bool {
	if !r.Live {
		return true
	}
	_, knowsNamespace := r.Namespaces[of.Namespace]
	return !r.Refused.Has(route.Resource) && (knowsNamespace || r.Routers[router].Spec.Namespaces.Empty())
}

func predictionOf(state *State, of *route.Route, router string) Answer {
	for _, v := range state.Verdicts()[of.Key()] {
		if v.Router == router {
			return Answer{Router: router, Reason: string(v.Outcome()), Predicted: true, Cause: v.Why(),
				Remedy: v.Remedy(), Holder: v.Holder}
		}
	}
	return Answer{Router: router, Reason: Pending}
}

// explained adds to a router's rejection what the prediction knows of it.
func (r *Run) explained(said, predicted Answer) Answer {
	if said.Reason == predicted.Reason {
		said.Cause, said.Remedy, said.Holder = predicted.Cause, predicted.Remedy, predicted.Holder
	} else if said.Reason == route.HostAlreadyClaimed && predicted.Admits() && !r.Refused.Has(route.Resource) {
		// A router that allows wildcards does not look again when the holder goes.
		said.Remedy = "no Route that was read holds the host there now; if the holder has gone, " +
			"change this Route, as with `oc annotate`, so that the router looks again"
	}
	return said
}

// answerIn returns false for a status entry without a verdict, or with one on an earlier host.
func answerIn(entry routev1.RouteIngress, r *route.Route) (Answer, bool) {
	a := Answer{Router: entry.RouterName, Reason: string(Admitted)}
	if host := route.SpecOf(r).Host; entry.Host != "" && host != "" && entry.Host != host {
		return a, false
	}
	if rejection := route.Rejection(entry); rejection != nil {
		a.Reason, a.Cause = fmt.Sprintf("%.64s", rejection.Reason), fmt.Sprintf("%.300s", rejection.Message)
		if a.Reason == "" || a.Admits() || a.Reason == Pending {
			a.Reason = string(RouteNotAdmitted)
		}
		a.Remedy = "correct what the router names"
		return a, true
	}
	for _, condition := range entry.Conditions {
		if condition.Type == routev1.RouteAdmitted && condition.Status == corev1.ConditionTrue {
			a.Since = condition.LastTransitionTime
			return a, true
		}
	}
	return a, false
}
