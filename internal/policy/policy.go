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

// Parse reads a copyLabels block written as YAML or JSON. Empty text gives the default policy. Annotations get the default.
func Parse(text string) (p Policy, err error) {
	if p.labelBlock, err = parseBlock(text); err == nil {
		p.labels, err = labelsync.Compile(labelRules(p.labelBlock))
	}
	if err != nil {
		return Policy{}, fmt.Errorf("copyLabels: %w", err)
	}
	return p, nil
}

// ParseAnnotations returns p with a copyAnnotations block.
func (p Policy) ParseAnnotations(text string) (_ Policy, err error) {
	if p.annotationBlock, err = parseBlock(text); err == nil {
		p.annotations, err = labelsync.Compile(annotationRules(p.annotationBlock))
	}
	if err != nil {
		return Policy{}, fmt.Errorf("copyAnnotations: %w", err)
	}
	return p, nil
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
func (p Policy) Labels() *labelsync.Policy { return kube.Or(p.labels, defaultLabels) }

// Annotations returns the filter for annotations.
func (p Policy) Annotations() *labelsync.Policy { return kube.Or(p.annotations, defaultAnnotations) }

// Equal reports whether two policies have the same rules, in whatever order.
func (p Policy) Equal(other Policy) bool {
	return p.labelBlock.equal(other.labelBlock) && p.annotationBlock.equal(other.annotationBlock)
}

func (b Block) equal(other Block) bool {
	return b.rules().Disabled == other.rules().Disabled &&
		sets.New(b.Include...).Equal(sets.New(other.Include...)) && sets.New(b.Exclude...).Equal(sets.New(other.Exclude...))
}
