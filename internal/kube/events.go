package kube

import (
	"bufio"
	"errors"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
)

// eventDecoder reads a watch whose objects are of type T. The API server sends each event as one line of JSON.
// client-go's decoder parses that five times, to find its end and the kinds in it, and each of our writes comes back so.
type eventDecoder[T runtime.Object] struct {
	body  io.Closer
	lines *bufio.Reader
}

type event[T runtime.Object] struct {
	Type   watch.EventType `json:"type"`
	Object *T              `json:"object"`
}

// Decode implements watch.Decoder.
func (d eventDecoder[T]) Decode() (watch.EventType, runtime.Object, error) {
	line, err := d.lines.ReadBytes('\n')
	if err != nil {
		return "", nil, err
	}
	var e event[T]
	err = utiljson.Unmarshal(line, &e)
	if e.Type != watch.Error {
		return e.result(err)
	}
	var failure event[*metav1.Status]
	err = utiljson.Unmarshal(line, &failure)
	return failure.result(err)
}

func (e *event[T]) result(err error) (watch.EventType, runtime.Object, error) {
	switch {
	case err != nil:
		return "", nil, err
	case e.Object == nil:
		return "", nil, errors.New("the event has no object")
	}
	return e.Type, *e.Object, nil
}

// Close implements watch.Decoder.
func (d eventDecoder[T]) Close() { _ = d.body.Close() }
