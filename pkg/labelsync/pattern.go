package labelsync

import (
	"errors"
	"fmt"
	"strings"
)

// Limits on the lists in [Rules].
const (
	// MaxPatterns is the most patterns that one list may hold.
	MaxPatterns = 256
	// MaxPatternLength is the length of the longest key: a 253-character
	// prefix, a slash and a 63-character name.
	MaxPatternLength = 317
)

// PatternError reports a pattern that [Compile] refused.
type PatternError struct {
	// List is "reserved", "exclude", "include" or "tracking".
	List    string
	Index   int
	Pattern string
	Err     error
}

func (e *PatternError) Error() string {
	return fmt.Sprintf("%s[%d] %.*q: %v", e.List, e.Index, MaxPatternLength, e.Pattern, e.Err)
}

func (e *PatternError) Unwrap() error { return e.Err }

// pattern is a key in which each * stands for any run of characters.
type pattern struct {
	text string
	// literals are the parts of text around the stars.
	literals []string
}

func (p pattern) exact() bool { return len(p.literals) == 1 }

// matches takes the leftmost occurrence of each inner literal. That leaves the
// most room for the rest, so no choice ever has to be undone.
func (p pattern) matches(key string) bool {
	if p.exact() {
		return key == p.text
	}
	last := len(p.literals) - 1
	rest, ok := strings.CutPrefix(key, p.literals[0])
	if !ok {
		return false
	}
	for _, literal := range p.literals[1:last] {
		if _, rest, ok = strings.Cut(rest, literal); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, p.literals[last])
}

type patterns []pattern

// match returns the first pattern that matches key.
func (ps patterns) match(key string) (string, bool) {
	for i := range ps {
		if ps[i].matches(key) {
			return ps[i].text, true
		}
	}
	return "", false
}

// names reports whether key is in the list as it stands, with no star.
func (ps patterns) names(key string) bool {
	for i := range ps {
		if ps[i].exact() && ps[i].text == key {
			return true
		}
	}
	return false
}

func compileList(list string, texts []string) (patterns, error) {
	if len(texts) > MaxPatterns {
		return nil, fmt.Errorf("%s: %d patterns, the limit is %d", list, len(texts), MaxPatterns)
	}
	compiled := make(patterns, len(texts))
	for i, text := range texts {
		if err := checkPattern(text); err != nil {
			return nil, &PatternError{List: list, Index: i, Pattern: text, Err: err}
		}
		compiled[i] = pattern{text: text, literals: strings.Split(text, "*")}
	}
	return compiled, nil
}

func checkPattern(text string) error {
	if text == "" {
		return errors.New("a pattern cannot be empty")
	}
	for _, r := range text {
		if r != '*' && !isKeyRune(r) {
			return fmt.Errorf("a key cannot hold %q; a pattern is a key alone, with * for any run of characters", r)
		}
	}
	if len(text) > MaxPatternLength {
		return fmt.Errorf("%d characters, the limit is %d", len(text), MaxPatternLength)
	}
	return nil
}

func isKeyRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' ||
		r == '.' || r == '/' || r == '-' || r == '_'
}
