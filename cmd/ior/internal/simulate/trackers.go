package simulate

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// Tracker recognises one tool's tracking keys.
type Tracker struct {
	labelsync.Tool
	// Custom is set for the user's own keys, which the default policy copies.
	Custom              bool
	labels, annotations *labelsync.Policy
}

// Trackers holds a Tracker for each tool.
type Trackers []Tracker

// KnownTrackers returns the tools that labelsync knows.
func KnownTrackers() (trackers Trackers) {
	for _, tool := range labelsync.Tools() {
		trackers = append(trackers, newTracker(tool))
	}
	return trackers
}

func newTracker(tool labelsync.Tool) Tracker {
	return Tracker{
		Tool:        tool,
		labels:      labelsync.MustCompile(labelsync.Rules{Tracking: tool.Labels}),
		annotations: labelsync.MustCompile(labelsync.Rules{Tracking: tool.Annotations}),
	}
}

// With adds a tool that tracks objects by labels of the user's choosing.
func (t Trackers) With(labels []string) (Trackers, error) {
	var keys []string
	for _, key := range labels {
		if key = strings.TrimSpace(key); len(validation.IsQualifiedName(key)) > 0 {
			return nil, fmt.Errorf("%.100q is not a label key", key)
		}
		if t.OfLabel(key) == "" {
			keys = append(keys, key)
		}
	}
	custom := newTracker(labelsync.Tool{Name: "the tool that tracks by it", Effect: "can prune it", Labels: keys})
	custom.Custom = true
	return append(t[:len(t):len(t)], custom), nil
}

// HasLabel reports whether key is one of the tool's labels.
func (t Tracker) HasLabel(key string) bool { return !t.labels.Decide(key).Copy }

// HasAnnotation reports whether key is one of the tool's annotations.
func (t Tracker) HasAnnotation(key string) bool { return !t.annotations.Decide(key).Copy }

// OfLabel names the tool that tracks by a label, or returns "".
func (t Trackers) OfLabel(key string) string {
	for _, tracker := range t {
		if tracker.HasLabel(key) && tracker.Custom {
			return "custom"
		} else if tracker.HasLabel(key) {
			return tracker.Name
		}
	}
	return ""
}

func (t Trackers) ofAnnotation(key string) string {
	for _, tracker := range t {
		if tracker.HasAnnotation(key) {
			return tracker.Name
		}
	}
	return ""
}
