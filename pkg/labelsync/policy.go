package labelsync

// Rules say which keys are copied. Each list holds patterns: keys in which *
// stands for any run of characters, / included. A pattern matches the whole
// key, case-sensitively. The zero value copies every key.
//
// The first of these that applies to a key decides:
//
//  1. It matches Reserved: not copied.
//  2. Disabled is set: not copied.
//  3. It matches Exclude: not copied.
//  4. Include names it exactly, with no *: copied.
//  5. It matches Tracking: not copied.
//  6. Include is empty or matches it: copied. Otherwise not.
type Rules struct {
	// Reserved keys belong to your controller. No other rule lets them through.
	Reserved []string
	// Disabled copies nothing.
	Disabled bool
	// Exclude and Include are your user's choice.
	Exclude, Include []string
	// Tracking keys are those by which a tool, such as Argo CD, claims an
	// object. They are withheld by default, and a user can lift them one by one.
	Tracking []string
}

// Rule names the step of a [Policy] that decided a key.
type Rule string

// The rules, in the order in which they apply.
const (
	RuleReserved    Rule = "reserved"
	RuleDisabled    Rule = "disabled"
	RuleExcluded    Rule = "excluded"
	RuleNamed       Rule = "named"
	RuleTracking    Rule = "tracking"
	RuleIncluded    Rule = "included"
	RuleNotIncluded Rule = "not-included"
)

// Decision is a [Policy]'s answer for one key.
type Decision struct {
	Copy bool
	Rule Rule
	// Pattern is the pattern that matched, if one did.
	Pattern string
}

// Policy is a compiled set of [Rules]. It is safe for concurrent use. A nil
// Policy copies every key.
type Policy struct {
	reserved, exclude, include, tracking patterns
	disabled                             bool
}

// Compile checks rules and prepares them for matching. A bad pattern gives a
// [*PatternError].
func Compile(rules Rules) (*Policy, error) {
	p := &Policy{disabled: rules.Disabled}
	for _, list := range []struct {
		name  string
		texts []string
		into  *patterns
	}{
		{"reserved", rules.Reserved, &p.reserved},
		{"include", rules.Include, &p.include},
		{"exclude", rules.Exclude, &p.exclude},
		{"tracking", rules.Tracking, &p.tracking},
	} {
		var err error
		if *list.into, err = compileList(list.name, list.texts); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// MustCompile is [Compile] for rules fixed in the program. It panics on an error.
func MustCompile(rules Rules) *Policy {
	p, err := Compile(rules)
	if err != nil {
		panic("labelsync: " + err.Error())
	}
	return p
}

// Decide says whether key is copied, and why.
func (p *Policy) Decide(key string) Decision {
	if p == nil {
		return Decision{Copy: true, Rule: RuleIncluded}
	}
	if text, ok := p.reserved.match(key); ok {
		return Decision{Rule: RuleReserved, Pattern: text}
	}
	if p.disabled {
		return Decision{Rule: RuleDisabled}
	}
	if text, ok := p.exclude.match(key); ok {
		return Decision{Rule: RuleExcluded, Pattern: text}
	}
	if p.include.names(key) {
		return Decision{Copy: true, Rule: RuleNamed, Pattern: key}
	}
	if text, ok := p.tracking.match(key); ok {
		return Decision{Rule: RuleTracking, Pattern: text}
	}
	if text, ok := p.include.match(key); ok || len(p.include) == 0 {
		return Decision{Copy: true, Rule: RuleIncluded, Pattern: text}
	}
	return Decision{Rule: RuleNotIncluded}
}
