package kube

import (
	"fmt"
	"reflect"
	"testing"
)

// There are more values than slots, so some have the same one.
func TestInterningChangesNoValue(t *testing.T) {
	for i := 0; i < 10000; i++ {
		text := fmt.Sprint(i)
		values := map[string]string{"a": text, text: "b"}
		first, second := InternMap(values), InternMap(map[string]string{text: "b", "a": text})
		if Intern(text) != text || string(InternBytes([]byte(text))) != text || !reflect.DeepEqual(first, values) {
			t.Fatalf("%s has changed", text)
		}
		if reflect.ValueOf(first).Pointer() != reflect.ValueOf(second).Pointer() {
			t.Fatalf("%v is held twice", values)
		}
	}
}
