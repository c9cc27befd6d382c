package report

import (
	"errors"
	"fmt"
	"io"
	"sort"
	"strings"
	"time"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/explain"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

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

// ListRemembered describes the store's entries whose Routes have gone, by host.
func ListRemembered(run *simulate.Run) (Remembered, error) {
	if run.UnknownStore != "" {
		return Remembered{}, errors.New(run.UnknownStore)
	} else if run.Store == nil {
		return Remembered{}, fmt.Errorf("the files hold none of the store's ConfigMaps in namespace %s", run.ControllerNamespace)
	}
	entries := []Entry{}
	for _, m := range run.Remembered() {
		e := Entry{
			Host: hostnameIn(m), Route: m.Route.String(), Gateway: m.Gateway.String(), Additions: m.Additions,
			Guards: append([]route.Guard{}, run.GuardsOf(simulate.RouteIn(m))...),
		}
		if gone := m.Gone.UTC(); !gone.IsZero() {
			e.Gone = &gone
		}
		entries = append(entries, e)
	}
	sort.SliceStable(entries, func(i, j int) bool { return entries[i].Host < entries[j].Host })
	return Remembered{Entries: entries, Notes: run.AllNotes()}, nil
}

// hostnameIn is hostnameOf for a memory. The Route for *.example.com has the host wildcard.example.com.
func hostnameIn(m route.Memory) string {
	if domain, isWildcard := strings.CutPrefix(m.Host, route.WildcardPrefix); isWildcard {
		return "*." + domain
	}
	return gateway.Hostname(m.Host)
}

// Write prints the entries in one of ListFormats.
func (r Remembered) Write(w io.Writer, format string) error {
	if format == "json" {
		return writeAsJSON(w, r)
	}
	t := explain.NewTable(w)
	t.Row("HOST", "GATEWAY", "ROUTE", "GONE", "GUARDS")
	for _, e := range r.Entries {
		gone, guards := "unknown", make([]string, len(e.Guards))
		if e.Gone != nil {
			gone = e.Gone.Format(time.RFC3339)
		}
		for i, g := range e.Guards {
			guards[i] = strings.Replace(g.Key, route.AllowlistAnnotation, "allowlist", 1) + "=" + g.Value
		}
		t.Row(e.Host, e.Gateway, e.Route, gone, orNone(strings.Join(guards, ",")))
	}
	return t.Flush()
}
