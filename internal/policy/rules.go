package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"sort"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// An administrator declares how hosts are exposed under this key of this ConfigMap, in the controller's namespace.
const (
	HostRulesConfigMap = "ior-host-rules"
	HostRulesKey       = "rules.yaml"
)

// HostRule is one rule as it is written. A list that is absent says nothing, which an empty one does not mean.
type HostRule struct {
	Hosts      []string          `json:"hosts,omitempty"`
	Namespaces []string          `json:"namespaces,omitempty"`
	Owners     *[]string         `json:"owners,omitempty"`
	Routers    *[]string         `json:"routers,omitempty"`
	Labels     map[string]string `json:"labels,omitempty"`
	Allowlist  *[]string         `json:"allowlist,omitempty"`
}

// HostSettings is what the rules say of one host, for the Gateways of one namespace. The zero value says nothing.
type HostSettings struct {
	// Named is set if a rule has the host itself, and not just a wildcard over it.
	Named bool
	// Owners and Routers are nil if any will do.
	Owners, Routers sets.Set[string]
	Labels          map[string]string
	// HasAllowlist is set if a rule has that field. Allowlist is empty even then if the rule asks for no list.
	HasAllowlist bool
	Allowlist    route.Allowlist
}

// Admits reports whether the Gateways of a namespace may have the host.
func (s HostSettings) Admits(namespace string) bool {
	return s.Owners == nil || s.Owners.Has(namespace)
}

// HostRules finds the rules for a host in a time that does not depend on how many there are.
// It is safe for concurrent use, and a nil one has no rules.
type HostRules struct {
	rules    []HostRule
	settings []HostSettings
	// everywhere indexes the rules without namespaces, and byDomain the hosts that any rule names.
	everywhere ruleIndex
	byDomain   map[string][]string
	// byNamespace has a ruleIndex of the other rules, for each namespace that has been asked about.
	byNamespace sync.Map
}

// ruleIndex holds the positions of the rules that have each host pattern.
type ruleIndex map[string][]int

func (x ruleIndex) add(position int, rule HostRule) {
	if len(rule.Hosts) == 0 {
		rule.Hosts = []string{gateway.AnyHost}
	}
	for _, pattern := range rule.Hosts {
		x[pattern] = append(x[pattern], position)
	}
}

// ParseHostRules reads the data of the ConfigMap.
func ParseHostRules(data map[string]string) (*HostRules, error) {
	text, present := data[HostRulesKey]
	if !present {
		return nil, fmt.Errorf("it has no key %s", HostRulesKey)
	}
	var written []json.RawMessage
	documents := 0
	err := kube.NewYAMLReader(maxRulesMiB).Strict(strings.NewReader(text), func(doc []byte) error {
		more, err := kube.DecodeStrict[[]json.RawMessage](doc)
		written, documents = append(written, more...), documents+1
		return err
	})
	if err == nil && documents == 0 {
		err = errors.New("it is empty, as when a template's value is unset; write [] for no rules")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", HostRulesKey, err)
	}

	r := &HostRules{everywhere: ruleIndex{}, byDomain: map[string][]string{}}
	for i, doc := range written {
		if err := r.add(doc); err != nil {
			return nil, fmt.Errorf("%s: rule %d: %w", HostRulesKey, i+1, err)
		}
	}
	return r, nil
}

// maxRulesMiB is twice what a ConfigMap holds, which leaves room for YAML aliases.
const maxRulesMiB = 2

func (r *HostRules) add(doc []byte) error {
	rule, err := kube.DecodeStrict[HostRule](doc)
	if err == nil {
		err = RequireValues(doc)
	}
	if err != nil {
		return err
	}
	for i, host := range rule.Hosts {
		rule.Hosts[i] = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(host)), ".")
	}
	settings, err := rule.compile()
	if err != nil {
		return err
	}
	if len(rule.Namespaces) == 0 {
		r.everywhere.add(len(r.rules), rule)
	}
	for _, host := range rule.Hosts {
		if !strings.HasPrefix(host, "*") {
			r.byDomain[route.DomainOf(host)] = append(r.byDomain[route.DomainOf(host)], host)
		}
	}
	r.rules, r.settings = append(r.rules, rule), append(r.settings, settings)
	return nil
}

// compile checks a rule, and returns what it says.
func (rule HostRule) compile() (s HostSettings, _ error) {
	// An empty list must not read as an absent one, which matches everything.
	if rule.Hosts == nil && rule.Namespaces == nil || rule.Hosts != nil && len(rule.Hosts) == 0 || rule.Namespaces != nil && len(rule.Namespaces) == 0 {
		return s, errors.New("it needs hosts or namespaces, and neither may be an empty list")
	}
	var faults []error
	check := func(field, value, want string, problems []string) {
		if len(problems) > 0 && len(faults) < 5 {
			faults = append(faults, fmt.Errorf("%s: %.100q is not %s", field, value, want))
		}
	}
	for _, host := range rule.Hosts {
		if host != gateway.AnyHost {
			check("hosts", host, "a DNS name, *. and a DNS name, or *", validation.IsDNS1123Subdomain(strings.TrimPrefix(host, "*.")))
		}
	}
	for _, pattern := range rule.Namespaces {
		check("namespaces", pattern, "a namespace name, with * for any run of characters", validation.IsDNS1123Label(strings.ReplaceAll(pattern, "*", "x")))
	}
	if rule.Owners != nil {
		s.Owners = sets.New(*rule.Owners...)
		for _, name := range *rule.Owners {
			check("owners", name, "a namespace name", validation.IsDNS1123Label(name))
		}
	}
	if rule.Routers != nil {
		s.Routers = sets.New(*rule.Routers...)
		for _, name := range *rule.Routers {
			check("routers", name, "the name of an IngressController", validation.IsDNS1123Subdomain(name))
		}
	}
	s.Labels = rule.Labels
	for _, key := range kube.SortedKeys(rule.Labels) {
		check("labels", key, "a label key", validation.IsQualifiedName(key))
		check("labels", rule.Labels[key], "a label value", validation.IsValidLabelValue(rule.Labels[key]))
		if strings.HasPrefix(key, "maistra.io/") || route.IsAllowlist(key) {
			check("labels", key, "a label that a rule may set", []string{key})
		}
	}
	if s.HasAllowlist = rule.Allowlist != nil; s.HasAllowlist {
		for _, entry := range *rule.Allowlist {
			list, invalid := route.ParseAllowlist(entry)
			if len(list) == 0 {
				invalid = []string{entry}
			}
			check("allowlist", entry, "an IP address or a range such as 10.0.0.0/8", invalid)
			s.Allowlist = append(s.Allowlist, list...)
		}
	}
	return s, errors.Join(faults...)
}

// For returns the settings for a hostname in lower case, which is gateway.AnyHost for a generated one.
// Each setting, and each label, comes from the first rule that matches and has it.
func (r *HostRules) For(hostname, namespace string) (s HostSettings) {
	if r == nil {
		return s
	}
	var matches []int
	local := r.indexFor(namespace)
	for _, pattern := range gateway.Covering(hostname) {
		matches = append(append(matches, r.everywhere[pattern]...), local[pattern]...)
		s.Named = s.Named || len(matches) > 0 && !strings.HasPrefix(pattern, "*")
	}
	// The last rule goes first, so that earlier ones overwrite what it says.
	sort.Sort(sort.Reverse(sort.IntSlice(matches)))
	for _, i := range matches {
		rule := r.settings[i]
		if rule.Owners != nil {
			s.Owners = rule.Owners
		}
		if rule.Routers != nil {
			s.Routers = rule.Routers
		}
		if rule.HasAllowlist {
			s.HasAllowlist, s.Allowlist = true, rule.Allowlist
		}
		if len(rule.Labels) > 0 {
			s.Labels = labels.Merge(s.Labels, rule.Labels)
		}
	}
	return s
}

func (r *HostRules) indexFor(namespace string) ruleIndex {
	if known, ok := r.byNamespace.Load(namespace); ok {
		return known.(ruleIndex)
	}
	index := ruleIndex{}
	for i, rule := range r.rules {
		for _, pattern := range rule.Namespaces {
			if matched, _ := path.Match(pattern, namespace); matched { // * is the only special character that compile lets in
				index.add(i, rule)
				break
			}
		}
	}
	r.byNamespace.Store(namespace, index)
	return index
}

// NamedIn returns the hosts that the rules name directly under a domain. Do not modify the result.
func (r *HostRules) NamedIn(domain string) []string {
	if r == nil {
		return nil
	}
	return r.byDomain[domain]
}

// List returns the rules in order. Do not modify the result.
func (r *HostRules) List() []HostRule {
	if r == nil {
		return nil
	}
	return r.rules
}

// FormatHostRules returns the value of HostRulesKey that has these rules.
func FormatHostRules(rules ...HostRule) string {
	text, _ := yaml.Marshal(append([]HostRule{}, rules...)) // they hold only strings
	return string(text)
}
