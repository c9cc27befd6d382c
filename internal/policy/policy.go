// Package policy reads the copyLabels and copyAnnotations blocks of a
// ServiceMeshControlPlane, and knows the keys by which deployment tools claim an object.
package policy

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// The variables that carry the two blocks to a process.
const (
	EnvVar            = "IOR_COPY_LABELS"
	AnnotationsEnvVar = "IOR_COPY_ANNOTATIONS"
)

// MaxMiB is the size of the largest text that Parse accepts.
const MaxMiB = 1

// Block is copyLabels or copyAnnotations, in spec.gateways.openshiftRoute.
type Block struct {
	// Enabled defaults to true. False copies no key.
	Enabled *bool `json:"enabled,omitempty"`
	// Include lists the patterns to copy. Empty means every key.
	Include []string `json:"include,omitempty"`
	// Exclude lists the patterns never to copy.
	Exclude []string `json:"exclude,omitempty"`
}

// Policy is a valid Block for labels, and one for annotations. The zero value is
// the default policy: every key but the reserved and the tracking ones.
type Policy struct {
	labelBlock, annotationBlock Block
	labels, annotations         *labelsync.Policy
}

var (
	defaultLabels      = labelsync.MustCompile(labelRules(Block{}))
	defaultAnnotations = labelsync.MustCompile(annotationRules(Block{}))
)

func (b Block) rules(reserved ...string) labelsync.Rules {
	return labelsync.Rules{Reserved: reserved, Disabled: b.Enabled != nil && !*b.Enabled, Include: b.Include, Exclude: b.Exclude}
}

func labelRules(block Block) labelsync.Rules {
	// The operator prunes Routes by maistra.io/owner*, and IOR finds its own by these labels.
	rules := block.rules("maistra.io/*")
	rules.Tracking = labelsync.TrackingLabels()
	return rules
}

func annotationRules(block Block) labelsync.Rules {
	rules := block.rules(append(sets.List(route.OwnAnnotations), gateway.ManageRouteAnnotation)...)
	rules.Tracking = labelsync.TrackingAnnotations()
	return rules
}

// New checks a copyLabels block and compiles it. Annotations get the default.
func New(block Block) (Policy, error) {
	compiled, err := labelsync.Compile(labelRules(block))
	if err != nil {
		return Policy{}, fmt.Errorf("copyLabels: %w", err)
	}
	return Policy{labelBlock: block, labels: compiled}, nil
}

// WithAnnotations returns p with a copyAnnotations block.
func (p Policy) WithAnnotations(block Block) (Policy, error) {
	compiled, err := labelsync.Compile(annotationRules(block))
	if err != nil {
		return Policy{}, fmt.Errorf("copyAnnotations: %w", err)
	}
	p.annotationBlock, p.annotations = block, compiled
	return p, nil
}

// Parse reads a copyLabels block written as YAML or JSON. Empty text gives the default policy.
func Parse(text string) (Policy, error) {
	block, err := parseBlock(text)
	if err != nil {
		return Policy{}, fmt.Errorf("copyLabels: %w", err)
	}
	return New(block)
}

// ParseAnnotations is WithAnnotations for a block written as YAML or JSON.
func (p Policy) ParseAnnotations(text string) (Policy, error) {
	block, err := parseBlock(text)
	if err != nil {
		return Policy{}, fmt.Errorf("copyAnnotations: %w", err)
	}
	return p.WithAnnotations(block)
}

func parseBlock(text string) (block Block, err error) {
	documents := 0
	err = kube.NewYAMLReader(MaxMiB).Strict(strings.NewReader(text), func(doc []byte) (err error) {
		if documents++; documents > 1 {
			return errors.New("there can be only one block")
		}
		if block, err = kube.DecodeStrict[Block](doc); err != nil {
			return err
		}
		return RequireValues(doc)
	})
	if err == nil && documents == 0 && strings.TrimSpace(text) != "" {
		// Such as the null that jq or a template prints for a missing value.
		err = errors.New("it has no value; write {} for the default")
	}
	return block, err
}

// FromEnv parses IOR_COPY_LABELS and IOR_COPY_ANNOTATIONS.
func FromEnv() (Policy, error) {
	policy, err := Parse(os.Getenv(EnvVar))
	if err != nil {
		return Policy{}, fmt.Errorf("%s: %w", EnvVar, err)
	}
	if policy, err = policy.ParseAnnotations(os.Getenv(AnnotationsEnvVar)); err != nil {
		return Policy{}, fmt.Errorf("%s: %w", AnnotationsEnvVar, err)
	}
	return policy, nil
}

// Block returns the copyLabels block that the policy was made from.
func (p Policy) Block() Block { return p.labelBlock }

// AnnotationsBlock returns the copyAnnotations block that the policy was made from.
func (p Policy) AnnotationsBlock() Block { return p.annotationBlock }

// Labels returns the filter for labels.
func (p Policy) Labels() *labelsync.Policy {
	if p.labels == nil {
		return defaultLabels
	}
	return p.labels
}

// Annotations returns the filter for annotations.
func (p Policy) Annotations() *labelsync.Policy {
	if p.annotations == nil {
		return defaultAnnotations
	}
	return p.annotations
}
