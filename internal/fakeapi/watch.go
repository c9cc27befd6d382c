package fakeapi

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// stream is the body of a watch. It follows the history from a resource version.
type stream struct {
	api     *API
	request *request
	version int
	unread  bytes.Buffer
	done    <-chan struct{}
	stop    context.CancelFunc
}

func (a *API) watch(r *request) (io.ReadCloser, error) {
	version, err := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	if err != nil {
		return nil, apierrors.NewBadRequest("a watch must start where a list ended")
	}
	ctx, stop := context.WithCancel(r.Context())
	return &stream{api: a, request: r, version: version, done: ctx.Done(), stop: stop}, nil
}

func (s *stream) Read(p []byte) (int, error) {
	for s.unread.Len() == 0 {
		s.api.mu.Lock()
		changes, changed := s.api.history[s.version-firstVersion:], s.api.changed
		s.api.mu.Unlock()
		for _, c := range changes {
			s.version++
			if err := s.add(c); err != nil {
				return 0, err
			}
		}
		if len(changes) == 0 {
			select {
			case <-changed:
			case <-s.done:
				return 0, io.EOF
			}
		}
	}
	return s.unread.Read(p)
}

// add encodes the event for a change, if the watch has one.
func (s *stream) add(c change) error {
	was, is := s.request.has(c.key, c.before), s.request.has(c.key, c.after)
	event, u := watch.Modified, c.after
	switch {
	case !was && !is:
		return nil
	case !was:
		event = watch.Added
	case !is:
		event, u = watch.Deleted, c.before.DeepCopy()
		u.SetResourceVersion(strconv.Itoa(s.version))
	}
	if u.GetAnnotations()[Unseen] != "" {
		return nil
	}
	object := runtime.RawExtension{Object: s.request.view(u)}
	return json.NewEncoder(&s.unread).Encode(metav1.WatchEvent{Type: string(event), Object: object})
}

func (s *stream) Close() error {
	s.stop()
	return nil
}
