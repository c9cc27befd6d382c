package labelsync

import (
	"encoding/json"
	"fmt"
	"sort"
	"strings"
)

const separator = ","

// Record is the set of keys that were copied to a child, and may therefore be
// removed from it. The zero value is empty. Records compare with ==.
type Record struct {
	// text is the stored form, so that reading and writing a record cost nothing.
	text string
}

// NewRecord returns the record of keys, which must be valid label or
// annotation keys.
func NewRecord(keys ...string) Record {
	sorted := append([]string(nil), keys...)
	sort.Strings(sorted)
	distinct, previous := sorted[:0], ""
	for _, key := range sorted {
		if key != previous {
			distinct, previous = append(distinct, key), key
		}
	}
	return Record{strings.Join(distinct, separator)}
}

// ParseRecord reads what [Record.String] wrote. The keys may be in any order.
// On an error it returns the empty record, with which [Merge] removes nothing.
func ParseRecord(text string) (Record, error) {
	ordered, previous := true, ""
	for rest, more := text, text != ""; more; {
		var key string
		key, rest, more = strings.Cut(rest, separator)
		if !isKey(key) {
			return Record{}, fmt.Errorf("damaged ownership record: %.80q is not a key", key)
		}
		ordered, previous = ordered && previous < key, key
	}
	if !ordered {
		return NewRecord(strings.Split(text, separator)...), nil
	}
	return Record{text}, nil
}

func isKey(s string) bool {
	for _, r := range s {
		if !isKeyRune(r) {
			return false
		}
	}
	return s != "" && len(s) <= MaxPatternLength
}

// String returns the stored form: the keys in byte order, joined by commas.
// Every later release reads it.
func (r Record) String() string { return r.text }

// MarshalJSON writes the stored form as a JSON string.
func (r Record) MarshalJSON() ([]byte, error) { return json.Marshal(r.text) }

// UnmarshalJSON reads what [Record.MarshalJSON] wrote. It refuses a damaged
// record, and leaves r as it is for null.
func (r *Record) UnmarshalJSON(data []byte) error {
	text := r.text
	if err := json.Unmarshal(data, &text); err != nil {
		return fmt.Errorf("ownership record: %w", err)
	}
	record, err := ParseRecord(text)
	if err != nil {
		return err
	}
	*r = record
	return nil
}

// Keys returns the keys in byte order.
func (r Record) Keys() []string {
	if r.text == "" {
		return nil
	}
	return strings.Split(r.text, separator)
}

// Has reports whether key is in the record.
func (r Record) Has(key string) bool {
	return !r.every(func(k string) bool { return k != key })
}

// every reports whether test holds for all keys.
func (r Record) every(test func(key string) bool) bool {
	for rest := r.text; rest != ""; {
		var key string
		key, rest, _ = strings.Cut(rest, separator)
		if !test(key) {
			return false
		}
	}
	return true
}
