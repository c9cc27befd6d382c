package store

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/internal/route"
)

// Format 1 has one ConfigMap for each pair of namespaces. Format 2 spreads the same document over as many as 256, by
// the first byte of the SHA-256 of each host. Every later release must read both: testdata/released has the samples.
const (
	// NamePrefix starts the name of each of the store's ConfigMaps.
	NamePrefix = "ior-hosts-"
	// label marks them for people and their tools. Its value is the format.
	label = "maistra.io/ior-store"
	// dataKey holds a document, as JSON.
	dataKey = "hosts.json"
)

// The limits of one ConfigMap.
const (
	maxBytes = 900 << 10
	// maxGoneBytes is the share of the Routes that have gone, so they and the others cannot push each other out.
	maxGoneBytes = maxBytes / 2
	// maxKeyBytes limits the key pairs of those Routes, which only the process has.
	maxKeyBytes = 128 << 10
)

// pair is a namespace of Routes and a namespace of Gateways.
type pair struct {
	Routes   string `json:"routeNamespace"`
	Gateways string `json:"gatewayNamespace"`
}

// format1Name is readable, and its hash keeps a-b with c apart from a with b-c.
func (p pair) format1Name() string {
	sum := sha256.Sum256([]byte(p.Routes + "/" + p.Gateways))
	return fmt.Sprintf("%s%s-%s-%x", NamePrefix, p.Routes, p.Gateways, sum[:8])
}

// nameFor returns the name of the ConfigMap that holds a host's entries.
func (p pair) nameFor(host string) string {
	return fmt.Sprintf("%s-%02x", p.format1Name(), sha256.Sum256([]byte(host))[0])
}

// formatOf returns the format that goes with the name of one of the pair's ConfigMaps.
func (p pair) formatOf(name string) string {
	if name == p.format1Name() {
		return "1"
	}
	return "2"
}

type document struct {
	pair
	Entries []stored `json:"entries"`
}

type stored struct {
	Host      string     `json:"host"`
	Route     string     `json:"route"`
	Gateway   string     `json:"gateway"`
	Generator string     `json:"generator"`
	Gone      *time.Time `json:"gone,omitempty"`
	route.Additions
	route.Kept
	RuleGuards map[string]string `json:"ruleGuards,omitempty"`
}

func (e *entry) stored() stored {
	s := stored{Host: e.Host, Route: e.Route.Name, Gateway: e.Gateway.Name, Generator: e.generator, Additions: e.Additions, Kept: e.Kept, RuleGuards: e.RuleGuards}
	if e.isGone() {
		s.Gone = &e.Gone
	}
	return s
}

func (e *entry) encode() []byte {
	text, _ := json.Marshal(e.stored()) // it holds only strings, a time, and JSON from the API server
	return text
}

func encode(name string, doc document) *corev1.ConfigMap {
	text, _ := json.Marshal(doc) // as above
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{label: doc.formatOf(name)}},
		Data:       map[string]string{dataKey: string(text)},
	}
}

// decode does without the label, so that its loss opens no host.
func decode(configMap *corev1.ConfigMap) (entries []*entry, _ error) {
	var doc document
	if err := json.Unmarshal([]byte(configMap.Data[dataKey]), &doc); err != nil {
		return nil, fmt.Errorf("its %s is not the store's JSON", dataKey) // the decoder's words can quote a guard
	}
	format := doc.formatOf(configMap.Name)
	if marked := configMap.Labels[label]; marked != "" && marked != format {
		return nil, fmt.Errorf("its label %s is %q, and not %q", label, marked, format)
	}
	if doc.Entries == nil || !strings.HasPrefix(configMap.Name, doc.format1Name()) {
		return nil, fmt.Errorf("its %s has no list of entries, or is for other namespaces", dataKey)
	}
	for i, s := range doc.Entries {
		if s.Route == "" || s.Gateway == "" || s.Generator == "" || format == "2" && doc.nameFor(s.Host) != configMap.Name {
			return nil, fmt.Errorf("entry %d of its %s is incomplete, or is for a ConfigMap of another name", i+1, dataKey)
		}
		e := &entry{generator: s.Generator, Memory: route.Memory{
			Route: key{Namespace: doc.Routes, Name: s.Route}, Gateway: key{Namespace: doc.Gateways, Name: s.Gateway},
			Host: s.Host, Additions: s.Additions, Kept: s.Kept, RuleGuards: s.RuleGuards,
		}}
		if s.Gone != nil {
			e.Gone = *s.Gone
		}
		entries = append(entries, e)
	}
	return entries, nil
}
