package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	kjson "sigs.k8s.io/json"
)

// Decode reads a document as the API server does, with case-sensitive field names.
func Decode[T any](doc []byte) (T, error) {
	var value T
	err := kjson.UnmarshalCaseSensitivePreserveInts(doc, &value)
	return value, explainMismatch(err)
}

// DecodeStrict is Decode, and refuses unknown fields.
func DecodeStrict[T any](doc []byte) (T, error) {
	var value T
	unknown, err := kjson.UnmarshalStrict(doc, &value)
	if err != nil {
		return value, explainMismatch(err)
	}
	return value, utilerrors.NewAggregate(unknown)
}

// explainMismatch words a type mismatch for someone who wrote YAML, not Go.
func explainMismatch(err error) error {
	var mismatch *json.UnmarshalTypeError
	if !errors.As(err, &mismatch) {
		return err
	}
	want := "a number"
	switch mismatch.Type.Kind() {
	case reflect.Uint32:
		want = "a whole number that is not negative, without quotes or a point"
	case reflect.String:
		want = "a string (put the value in quotes)"
	case reflect.Bool:
		want = "true or false, without quotes"
	case reflect.Slice:
		want = "a list"
	case reflect.Map, reflect.Struct:
		want = "a mapping of keys to values"
	}
	if mismatch.Field == "" {
		return fmt.Errorf("got %s, want %s", mismatch.Value, want)
	}
	return fmt.Errorf("%s: got %s, want %s", mismatch.Field, mismatch.Value, want)
}

// quotesInput matches the parser's errors that go on to quote the input, which
// may be a private key.
var quotesInput = regexp.MustCompile(`^.*?(invalid Yaml document separator|invalid map key|[Uu]nsupported map key|cannot decode !!\w+|unknown anchor)`)

func explainSyntax(err error) error {
	if start := quotesInput.FindString(err.Error()); start != "" {
		err = errors.New(start)
	}
	switch text := err.Error(); {
	case strings.Contains(text, "did not find expected alphabetic"), strings.Contains(text, "unknown anchor"):
		return fmt.Errorf("%w; if a value starts with *, put it in quotes", err)
	case strings.Contains(text, "invalid map key"):
		return fmt.Errorf("%w; if this is a template with {{ }}, render it first", err)
	case strings.Contains(text, "cannot start any token"):
		return fmt.Errorf("%w; look for a tab in the indentation, a Markdown fence, or an unquoted @ or %%", err)
	case strings.Contains(text, "mapping values are not allowed"):
		return fmt.Errorf("%w; look at this line and the one before for wrong indentation, "+
			"a no-break space, a // comment or an unquoted colon", err)
	case strings.Contains(text, "document separator"):
		return fmt.Errorf("%w; a line that starts with --- must hold nothing else", err)
	}
	return err
}
