package patches_test

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// schema has the OpenAPI keywords that the CRDs use. Any other fails to decode.
type schema struct {
	Description string             `json:"description"`
	Type        string             `json:"type"`
	Properties  map[string]*schema `json:"properties"`
	Items       *schema            `json:"items"`
	MaxItems    *int               `json:"maxItems"`
	MinLength   int                `json:"minLength"`
	MaxLength   *int               `json:"maxLength"`
	Pattern     string             `json:"pattern"`

	where   string
	pattern *regexp.Regexp
}

// accepts decides as the API server does, which counts runes and uses Go's regexp.
func (s *schema) accepts(value any) bool {
	switch value := value.(type) {
	case bool:
		return s.Type == "boolean"
	case string:
		length := utf8.RuneCountInString(value)
		return s.Type == "string" && length >= s.MinLength && (s.MaxLength == nil || length <= *s.MaxLength) && s.pattern.MatchString(value)
	case []string:
		ok := s.Type == "array" && (s.MaxItems == nil || len(value) <= *s.MaxItems)
		for _, item := range value {
			ok = ok && s.Items.accepts(item)
		}
		return ok
	case block:
		ok := s.Type == "object"
		for name, field := range value {
			ok = ok && s.Properties[name] != nil && s.Properties[name].accepts(field)
		}
		return ok
	}
	return false
}

func (s *schema) prepare(t *testing.T, where string) {
	if s.Description == "" {
		t.Errorf("%s has no description", where)
	}
	var err error
	s.where = where
	s.pattern, err = regexp.Compile(s.Pattern)
	must(t, err)
	if s.Items != nil {
		s.Items.prepare(t, where+"[]")
	}
	for name, property := range s.Properties {
		property.prepare(t, where+"."+name)
	}
}

// blockSchemas returns the schemas of copyLabels and copyAnnotations under spec and status.appliedSpec, in each copy of the CRD.
func blockSchemas(t *testing.T) []*schema {
	var schemas []*schema
	for _, c := range loadSeries(t, "istio-operator") {
		if !strings.HasSuffix(c.path, ".yaml") || strings.HasPrefix(c.path, "resources/") {
			continue
		}
		for i, hunk := range c.hunks {
			if strings.Contains(hunk, "apiGroups:") {
				continue // the operator's role
			}
			var added struct {
				CopyLabels      schema `json:"copyLabels"`
				CopyAnnotations schema `json:"copyAnnotations"`
			}
			where := fmt.Sprintf("%s hunk %d", c.path, i+1)
			if err := yaml.UnmarshalStrict([]byte(hunk), &added); err != nil {
				t.Fatalf("%s: %v", where, err)
			}
			added.CopyLabels.prepare(t, where+" copyLabels")
			added.CopyAnnotations.prepare(t, where+" copyAnnotations")
			schemas = append(schemas, &added.CopyLabels, &added.CopyAnnotations)
		}
	}
	if len(schemas) != 5*2*2 {
		t.Fatalf("found %d schemas, want both fields twice in each of five CRDs", len(schemas))
	}
	return schemas
}

type block map[string]any

func repeat(pattern string, count int) []string {
	list := make([]string, count)
	for i := range list {
		list[i] = pattern
	}
	return list
}

// agree reports whether the library accepts b, and fails if a schema, or the other field, says otherwise.
func agree(t *testing.T, schemas []*schema, b block) bool {
	t.Helper()
	text, err := json.Marshal(b)
	must(t, err)
	_, asLabels := policy.Parse(string(text))
	_, asAnnotations := policy.Policy{}.ParseAnnotations(string(text))
	if (asLabels == nil) != (asAnnotations == nil) {
		t.Fatalf("%.200s: the library's error as copyLabels: %v; as copyAnnotations: %v", text, asLabels, asAnnotations)
	}
	for _, s := range schemas {
		if got := s.accepts(b); got != (asLabels == nil) {
			t.Fatalf("%.200s: %s accepts it: %t; the library's error: %v", text, s.where, got, asLabels)
		}
	}
	return asLabels == nil
}

func TestSchemasAgreeWithTheLibrary(t *testing.T) {
	schemas := blockSchemas(t)
	longest := strings.Repeat("a", labelsync.MaxPatternLength)
	for want, values := range map[bool][]any{
		true: {
			[]string{}, []string{"*"}, []string{"**"}, []string{"app.kubernetes.io/instance", "*/internal", "Az09._/*-"},
			[]string{"/"}, []string{"-"}, []string{"a//b"}, []string{"true", "null", "1e3"}, []string{"a", "a"},
			[]string{longest}, repeat("a", labelsync.MaxPatterns),
		},
		false: {
			[]string{""}, []string{"a", "a=b"}, []string{"a b"}, []string{" a"}, []string{"a\n"}, []string{"\na"}, []string{"a,b"},
			[]string{"^a$"}, []string{"a+"}, []string{"[ab]"}, []string{"a?"}, []string{`a\.b`}, []string{"$(POD_NAME)"}, []string{"é"},
			[]string{longest + "a"}, repeat("a", labelsync.MaxPatterns+1), "a", true, 1, block{},
		},
	} {
		for _, value := range values {
			for _, list := range []string{"include", "exclude"} {
				if got := agree(t, schemas, block{list: value}); got != want {
					t.Errorf("%s: %.80q: accepted is %t, want %t", list, value, got, want)
				}
			}
		}
	}
	for _, tc := range []struct {
		block block
		want  bool
	}{
		{block{}, true},
		{block{"enabled": false}, true},
		{block{"enabled": "no"}, false},
		{block{"exlude": []string{"a"}}, false},
		{block{"enabled": false, "include": []string{"a=b"}}, false},
	} {
		if got := agree(t, schemas, tc.block); got != tc.want {
			t.Errorf("%v: accepted is %t, want %t", tc.block, got, tc.want)
		}
	}
}

func TestSchemasAgreeWithTheLibraryOnEachCharacter(t *testing.T) {
	schemas := blockSchemas(t)
	for r := rune(0); r < 0x250; r++ {
		agree(t, schemas, block{"include": []string{string(r)}})
		agree(t, schemas, block{"exclude": []string{string(r)}})
	}
}

func TestSchemasAgreeWithTheLibraryOnGeneratedBlocks(t *testing.T) {
	schemas := blockSchemas(t)
	random := rand.New(rand.NewSource(1))
	// size is small, or now and then within two of limit.
	size := func(limit, rarity int) int {
		if random.Intn(rarity) == 0 {
			return limit - 2 + random.Intn(5)
		}
		return 1 + random.Intn(4)
	}
	list := func() []string {
		const alphabet = "azAZ09._/*-"
		patterns := make([]string, size(labelsync.MaxPatterns, 10))
		for i := range patterns {
			pattern := make([]rune, size(labelsync.MaxPatternLength, 4*len(patterns)))
			for j := range pattern {
				pattern[j] = rune(alphabet[random.Intn(len(alphabet))])
			}
			if random.Intn(6*len(patterns)) == 0 {
				pattern[random.Intn(len(pattern))] = rune(random.Intn(0x100))
			}
			patterns[i] = string(pattern)
		}
		return patterns
	}
	verdicts := map[bool]int{}
	for i := 0; i < 1000; i++ {
		verdicts[agree(t, schemas, block{"include": list(), "exclude": list()})]++
	}
	if verdicts[true] < 200 || verdicts[false] < 200 {
		t.Errorf("the cases are one-sided: %v", verdicts)
	}
}
