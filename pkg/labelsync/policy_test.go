package labelsync

import (
	"errors"
	"regexp"
	"strings"
	"testing"
)

func TestFirstRuleThatAppliesDecides(t *testing.T) {
	type list = []string
	for name, tc := range map[string]struct {
		rules Rules
		want  Decision
	}{
		"no rules":               {Rules{}, Decision{true, RuleIncluded, ""}},
		"reserved before all":    {Rules{Reserved: list{"a/*"}, Disabled: true, Include: list{"a/b"}}, Decision{false, RuleReserved, "a/*"}},
		"disabled before lists":  {Rules{Disabled: true, Exclude: list{"*"}, Include: list{"a/b"}}, Decision{false, RuleDisabled, ""}},
		"exclude before name":    {Rules{Exclude: list{"x", "*/b"}, Include: list{"a/b"}}, Decision{false, RuleExcluded, "*/b"}},
		"name before tracking":   {Rules{Include: list{"*", "a/b"}, Tracking: list{"a/b"}}, Decision{true, RuleNamed, "a/b"}},
		"tracking before a star": {Rules{Include: list{"a/b*"}, Tracking: list{"a/b"}}, Decision{false, RuleTracking, "a/b"}},
		"include matches":        {Rules{Include: list{"x", "a*"}}, Decision{true, RuleIncluded, "a*"}},
		"include does not match": {Rules{Include: list{"a", "b", "A/*"}}, Decision{false, RuleNotIncluded, ""}},
	} {
		if got := MustCompile(tc.rules).Decide("a/b"); got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}

func TestBadPatternIsNamed(t *testing.T) {
	for _, bad := range []string{"", "^app", "a|b", "team=a", "a b", "a?", "é", "a\n", "a,b", strings.Repeat("a", 318)} {
		_, err := Compile(Rules{Exclude: []string{"fine", bad}})
		var got *PatternError
		if !errors.As(err, &got) || got.List != "exclude" || got.Index != 1 || got.Pattern != bad {
			t.Errorf("%q: got %v", bad, err)
		}
	}
	_, err := Compile(Rules{Include: []string{"team=a"}})
	if want := `include[0] "team=a": a key cannot hold '='`; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %s...", err, want)
	}
}

func TestLimits(t *testing.T) {
	longest := strings.Fields(strings.Repeat(strings.Repeat("a", 317)+" ", 256))
	if _, err := Compile(Rules{Include: longest}); err != nil {
		t.Errorf("at the limits: %v", err)
	}
	_, err := Compile(Rules{Include: append(longest, "a")})
	if err == nil || err.Error() != "include: 257 patterns, the limit is 256" {
		t.Errorf("past the limit: %v", err)
	}
}

// The last seed would never finish with a matcher that backtracks.
func FuzzPatternAgreesWithRegexp(f *testing.F) {
	for _, seed := range [][2]string{
		{"*", "a/b"}, {"a*a", "a"}, {"a*a", "aa"}, {"*/x", "a/b/x"}, {"a.b", "aXb"}, {"a", "ab"}, {"b", "ab"},
		{"*ab*ab", "abab"}, {"*ab*ab", "aab"}, {"**", ""}, {"A*", "a"}, {"a=b", "a"},
		{strings.Repeat("*a", 150) + "b", strings.Repeat("a", 317)},
	} {
		f.Add(seed[0], seed[1])
	}
	valid := regexp.MustCompile(`^[A-Za-z0-9._/*-]{1,317}$`)
	f.Fuzz(func(t *testing.T, text, key string) {
		policy, err := Compile(Rules{Include: []string{text}})
		if (err == nil) != valid.MatchString(text) {
			t.Fatalf("%q: error %v", text, err)
		}
		if err != nil {
			return
		}
		reference := regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, `.*`) + `$`)
		if got, want := policy.Decide(key).Copy, reference.MatchString(key); got != want {
			t.Errorf("%q on %q: got %t, want %t", text, key, got, want)
		}
	})
}
