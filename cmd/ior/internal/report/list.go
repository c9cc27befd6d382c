package report

import (
	"errors"
	"fmt"
	"io"
	"sort"
	"strings"
	"time"

	routev1 "github.com/openshift/api/route/v1"
	"golang.org/x/exp/maps"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/explain"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// Listing is the output of `ior list -o json`. Programs read it: add to its
// fields and values, and never rename or remove one.
type Listing struct {
	Routes []Listed `json:"routes"`
	Notes  []string `json:"notes"`
}

// Listed is what one Route exposes.
type Listed struct {
	Host      string `json:"host"`
	Path      string `json:"path,omitempty"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Source is absent for a Route that was written by hand. Released is set for one that was handed over to Git.
	Source   *simulate.Ref `json:"source,omitempty"`
	Released bool          `json:"released,omitempty"`
	Service  string        `json:"service"`
	// Routers are those that admit the Route, or are predicted to. Admission has the answer of each that selects it.
	Routers   []string          `json:"routers"`
	Admission map[string]string `json:"admission"`
	// AdmittedSince has the time at which each of Routers admitted the Route, if its status gives one.
	AdmittedSince map[string]metav1.Time `json:"admittedSince"`
	Guards        []route.Guard          `json:"guards"`
	// TLS is none, edge, reencrypt or passthrough, and Insecure is what a Route with TLS does with plain HTTP.
	TLS      string                                    `json:"tls"`
	Insecure routev1.InsecureEdgeTerminationPolicyType `json:"insecure,omitempty"`
	// Allowlist is empty if every address may connect. AllowlistIgnored is set if that is so despite an annotation.
	Allowlist        []string `json:"allowlist"`
	AllowlistIgnored bool     `json:"allowlistIgnored,omitempty"`
	// State is Admitted, Planned, Pending, NoRouter, or a router's reason for rejecting the Route.
	State string `json:"state"`
}

// planned is the state of a Route that the manifests would get, and that a router would admit.
const planned = "Planned"

// List describes the Routes in scope, by host. If router is set, it leaves out those that the router does not select.
func List(run *simulate.Run, router string) (Listing, error) {
	var routes []*route.Route
	state := run.Exposed()
	listing, known := Listing{Routes: []Listed{}}, sets.KeySet(state.Routers.Routers)
	for _, name := range simulate.Sorted(state.Routes) {
		if !run.Scope.Contains(name.Namespace) {
			continue
		}
		routes = append(routes, state.Routes[name])
		row := listed(run, state, state.Routes[name], router)
		known.Insert(maps.Keys(row.Admission)...)
		if router == "" || row.Admission[router] != "" {
			listing.Routes = append(listing.Routes, row)
		}
	}
	// An empty list would read as good news.
	if len(listing.Routes) == 0 && run.Unread[route.Resource].Len() > 0 {
		return Listing{}, errors.New("you may not list Routes everywhere, and there is none where you may; a Gateway's Routes " +
			"are usually beside its ingress gateway, so try `ior explain gateway/NAME -n NAMESPACE`, or name another namespace with -n")
	}
	if router != "" && !known.Has(router) {
		return Listing{}, fmt.Errorf("--router: no router named %.100q is known; there are: %s", router, orNone(sets.List(known), ", "))
	}
	sort.SliceStable(listing.Routes, func(i, j int) bool {
		a, b := &listing.Routes[i], &listing.Routes[j]
		return a.Host < b.Host || a.Host == b.Host && a.Path < b.Path
	})

	if !run.Live {
		run.NoteRouters(routes)
		noteUnexposed(run)
	} else if state.RoutersAssumed() && len(routes) > 0 {
		run.Note("no IngressController was read, so the routers are those in each Route's status, which may name one that it has left")
	}
	listing.Notes = run.AllNotes()
	return listing, nil
}

// noteUnexposed names the sources that a reader would look for in vain.
func noteUnexposed(run *simulate.Run) {
	var names []string
	for _, plan := range run.Plans {
		if len(plan.Changes) == 0 && plan.IsManaged() {
			names = append(names, plan.Ref.String())
		}
	}
	if len(names) > 0 {
		run.Note("%s would get no Route; `ior explain` says why", route.Some(names))
	}
}

func listed(run *simulate.Run, state *simulate.State, r *route.Route, only string) Listed {
	e := simulate.ExposureOf(r, simulate.HostsOf(state.Routers, r)[0])
	row := Listed{
		Host: e.Host, Path: e.Path, Namespace: r.Namespace, Name: r.Name, Service: route.ServiceOf(r).Name,
		Source: run.SourceOf(r), Guards: append([]route.Guard{}, run.GuardsOf(r)...), AdmittedSince: map[string]metav1.Time{},
		Routers: []string{}, Admission: map[string]string{},
		TLS: "none", Allowlist: e.Allowlist.Strings(), AllowlistIgnored: e.AllowlistIgnored,
	}
	row.Released = row.Source != nil && route.IsReleased(r)
	if e.TLS != "" {
		row.TLS, row.Insecure = string(e.TLS), e.Insecure
	}

	exists := run.Routes[r.Key()] == r
	states := sets.New[string]()
	for _, a := range run.Answers(state, r, exists) {
		row.Admission[a.Router] = a.Reason
		if a.Admits() {
			row.Routers = append(row.Routers, a.Router)
		}
		if a.Since != nil {
			row.AdmittedSince[a.Router] = *a.Since
		}
		switch {
		case only != "" && a.Router != only:
		case a.Admits() && !exists:
			states.Insert(planned)
		case a.Admits() && a.Predicted && run.Live:
			states.Insert(simulate.Pending)
		default:
			states.Insert(a.Reason)
		}
	}
	if states.Len() == 0 && (state.RoutersAssumed() || state.Routers.Incomplete) {
		states.Insert(simulate.Pending)
	}
	// The state that is nearest to being served wins.
	nearest, _ := kube.Find(append([]string{simulate.Admitted, planned, simulate.Pending}, sets.List(states)...), states.Has)
	row.State = kube.Or(nearest, NoRouter)
	return row
}

func writeAsJSON(w io.Writer, value any) error {
	text, err := explain.JSON(value, "")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s\n", text)
	}
	return err
}

// describeGuard leaves out the allowlist's entries, which have a column of their own.
func describeGuard(g route.Guard) string {
	if g.Key == route.AllowlistAnnotation {
		return fmt.Sprintf("allowlist(%s)", g.Origin)
	}
	return fmt.Sprintf("%s=%s(%s)", g.Key, g.Value, g.Origin)
}

// Write prints the Listing as a table or a wide one, or as json.
func (l Listing) Write(w io.Writer, format string) error {
	if format == "json" {
		return writeAsJSON(w, l)
	}
	t, wide, columns := explain.NewTable(w), format == "wide", 6
	if wide {
		columns = 10
	}
	t.Row([]string{"HOST", "SOURCE", "ROUTERS", "TLS", "ALLOWLIST", "STATE", "ROUTE", "SERVICE", "GUARDS", "ADMITTED"}[:columns]...)
	for _, r := range l.Routes {
		name := r.Namespace + "/" + r.Name
		source := "Route " + name
		if r.Source != nil {
			source = r.Source.String()
		}
		if r.Released {
			source += " (released)"
		}
		tls := simulate.Exposure{TLS: routev1.TLSTerminationType(r.TLS), Insecure: r.Insecure}.DescribeTLS()
		allowlist := orNone(r.Allowlist, ",")
		if r.AllowlistIgnored {
			allowlist = "none (invalid)"
		} else if !wide && len(r.Allowlist) > 1 {
			allowlist = fmt.Sprintf("%s +%d", r.Allowlist[0], len(r.Allowlist)-1)
		}
		since := kube.Map(kube.SortedKeys(r.AdmittedSince), func(router string) string {
			return router + "=" + r.AdmittedSince[router].UTC().Format(time.RFC3339)
		})
		t.Row([]string{r.Host + r.Path, source, orNone(r.Routers, ","), tls, allowlist, r.State, name, r.Service,
			orNone(kube.Map(r.Guards, describeGuard), ","), orNone(since, ",")}[:columns]...)
	}
	return t.Flush()
}

// Remembered is the output of `ior list --remembered -o json`. Programs read it: add to its fields and values, and
// never rename or remove one.
type Remembered struct {
	Entries []Entry  `json:"remembered"`
	Notes   []string `json:"notes"`
}

// Entry is what the store holds of one Route that has gone.
type Entry struct {
	Host    string `json:"host"`
	Route   string `json:"route"`
	Gateway string `json:"gateway"`
	// Gone is absent if no controller has yet seen that the Route has gone.
	Gone   *time.Time    `json:"gone,omitempty"`
	Guards []route.Guard `json:"guards"`
	// Additions is what returns with the host, the guards among it.
	Additions route.Additions `json:"additions"`
}

// WriteRemembered prints the store's entries whose Routes have gone, by host, as a table or as json.
func WriteRemembered(w io.Writer, run *simulate.Run, format string) error {
	if run.UnknownStore != "" {
		return errors.New(run.UnknownStore)
	} else if run.Store == nil {
		return fmt.Errorf("the files hold none of the store's ConfigMaps in namespace %s", run.ControllerNamespace)
	}
	entries := []Entry{}
	for _, m := range run.Remembered() {
		e := Entry{
			Host: route.HostnameFor(m.Host), Route: m.Route.String(), Gateway: m.Gateway.String(), Additions: m.Additions,
			Guards: append([]route.Guard{}, run.GuardsOf(simulate.RouteIn(m))...),
		}
		if gone := m.Gone.UTC(); !gone.IsZero() {
			e.Gone = &gone
		}
		entries = append(entries, e)
	}
	sort.SliceStable(entries, func(i, j int) bool { return entries[i].Host < entries[j].Host })
	if format == "json" {
		return writeAsJSON(w, Remembered{Entries: entries, Notes: run.AllNotes()})
	}
	t := explain.NewTable(w)
	t.Row("HOST", "GATEWAY", "ROUTE", "GONE", "GUARDS")
	for _, e := range entries {
		gone := "unknown"
		if e.Gone != nil {
			gone = e.Gone.Format(time.RFC3339)
		}
		t.Row(e.Host, e.Gateway, e.Route, gone, orNone(kube.Map(e.Guards, func(g route.Guard) string {
			return strings.Replace(g.Key, route.AllowlistAnnotation, "allowlist", 1) + "=" + g.Value
		}), ","))
	}
	return t.Flush()
}
