package yamltext

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	kjson "sigs.k8s.io/json"
)

// Decode reads a document as the API server does, with case-sensitive field names.
func Decode[T any](doc []byte) (T, error) {
	var value T
	err := kjson.UnmarshalCaseSensitivePreserveInts(doc, &value)
	return value, explain(err)
}

// DecodeStrict is Decode, and refuses unknown fields.
func DecodeStrict[T any](doc []byte) (T, error) {
	var value T
	unknown, err := kjson.UnmarshalStrict(doc, &value)
	if err != nil {
		return value, explain(err)
	}
	return value, utilerrors.NewAggregate(unknown)
}

// explain words a type mismatch for someone who wrote YAML, not Go.
func explain(err error) error {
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
