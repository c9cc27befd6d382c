package store

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sort"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/internal/route"
)

// Every later release must read this format. testdata/released/store.yaml has a sample of it.
const (
	// Label marks the store's ConfigMaps. Its value is the version of their format.
	Label         = "maistra.io/ior-store"
	formatVersion = "1"
	// dataKey holds a document, as JSON.
	dataKey = "hosts.json"
)

// MaxBytes limits the entries of one ConfigMap.
const MaxBytes = 900 << 10

// maxKeyBytes limits the key pairs that the process keeps for one ConfigMap's deleted Routes.
const maxKeyBytes = 4 << 20

type document struct {
	RouteNamespace   string   `json:"routeNamespace"`
	GatewayNamespace string   `json:"gatewayNamespace"`
	Entries          []stored `json:"entries"`
}

type stored struct {
	Host      string `json:"host"`
	Route     string `json:"route"`
	Gateway   string `json:"gateway"`
	Generator string `json:"generator"`
	// Gone is when the Route was found to have gone.
	Gone *time.Time `json:"gone,omitempty"`
	route.Additions
	route.Kept
}

func storedOf(e *entry) stored {
	s := stored{Host: e.Host, Route: e.Route.Name, Gateway: e.Gateway.Name, Generator: e.generator, Additions: e.Additions, Kept: e.Kept}
	s.KeyPair = nil
	if !e.gone.IsZero() {
		s.Gone = &e.gone
	}
	return s
}

// name is readable, and its hash keeps a-b with c apart from a with b-c.
func (id shardID) name() string {
	sum := sha256.Sum256([]byte(id.routes + "/" + id.gateways))
	return fmt.Sprintf("ior-hosts-%s-%s-%x", id.routes, id.gateways, sum[:8])
}

func encode(id shardID, entries map[entryID]*entry) *unstructured.Unstructured {
	doc := document{RouteNamespace: id.routes, GatewayNamespace: id.gateways}
	for _, e := range entries {
		doc.Entries = append(doc.Entries, storedOf(e))
	}
	sort.Slice(doc.Entries, func(i, j int) bool {
		a, b := doc.Entries[i], doc.Entries[j]
		return a.Host < b.Host || a.Host == b.Host && a.Route < b.Route
	})
	text, _ := json.Marshal(doc) // it holds only strings and times
	u := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{dataKey: string(text)}}}
	u.SetName(id.name())
	u.SetLabels(map[string]string{Label: formatVersion})
	return u
}

func decode(u *unstructured.Unstructured) (id shardID, entries []*entry, err error) {
	if version := u.GetLabels()[Label]; version != formatVersion {
		return id, nil, fmt.Errorf("its label %s is %q, and this release reads format %s", Label, version, formatVersion)
	}
	text, _, _ := unstructured.NestedString(u.Object, "data", dataKey)
	var doc document
	if err := json.Unmarshal([]byte(text), &doc); err != nil {
		return id, nil, fmt.Errorf("%s is damaged: %w", dataKey, err)
	}
	if id = (shardID{routes: doc.RouteNamespace, gateways: doc.GatewayNamespace}); id.name() != u.GetName() {
		return id, nil, fmt.Errorf("%s belongs in a ConfigMap of another name", dataKey)
	}
	for _, s := range doc.Entries {
		e := &entry{generator: s.Generator, Memory: route.Memory{
			Route: key{Namespace: id.routes, Name: s.Route}, Gateway: key{Namespace: id.gateways, Name: s.Gateway},
			Host: s.Host, Additions: s.Additions, Kept: s.Kept,
		}}
		if s.Gone != nil {
			e.gone = *s.Gone
		}
		entries = append(entries, e)
	}
	return id, entries, nil
}

// trim brings a shard within its limits. The memories of the Routes that went
// longest ago go first. Of the Routes that exist, the largest memories are not kept.
func (s *Store) trim(id shardID) {
	var entries []*entry
	sizes, total := map[*entry]int{}, 0
	for _, e := range s.shard(id).entries {
		text, _ := json.Marshal(storedOf(e)) // as in encode
		entries, sizes[e] = append(entries, e), len(text)+len(",")
		total += sizes[e]
	}
	latestFirst(entries)
	sort.SliceStable(entries, func(i, j int) bool {
		return entries[i].gone.IsZero() && entries[j].gone.IsZero() && sizes[entries[i]] < sizes[entries[j]]
	})
	for ; total > MaxBytes; entries = entries[:len(entries)-1] {
		last := entries[len(entries)-1]
		total -= sizes[last]
		s.change(id, last.id(), nil)
		s.config.Log.Error(nil, "The store is full, so a Route's additions are forgotten", "route", last.Route.String(), "configMap", id.name())
	}

	keyBytes := 0
	for _, e := range entries {
		if pair := e.KeyPair; pair != nil && !e.gone.IsZero() {
			keyBytes += len(pair.Certificate) + len(pair.Key) + len(pair.CACertificate)
		}
		if e.KeyPair != nil && keyBytes > maxKeyBytes {
			next := *e
			next.KeyPair = nil
			s.put(id, e.id(), &next)
		}
	}
}
