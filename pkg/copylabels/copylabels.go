// Package copylabels reads the copyLabels block of a ServiceMeshControlPlane,
// and knows the keys by which deployment tools claim an object.
package copylabels

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/maistra/ior-labelsync/internal/yamltext"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// EnvVar is the variable that carries the block to a process.
const EnvVar = "IOR_COPY_LABELS"

// MaxMiB is the size of the largest text that Parse accepts.
const MaxMiB = 1

// Block is spec.gateways.openshiftRoute.copyLabels.
type Block struct {
	// Enabled defaults to true. False copies no label.
	Enabled *bool `json:"enabled,omitempty"`
	// Include lists the patterns to copy. Empty means every label.
	Include []string `json:"include,omitempty"`
	// Exclude lists the patterns never to copy.
	Exclude []string `json:"exclude,omitempty"`
}

// Policy is a valid Block. The zero value is the default policy: every label
// but maistra.io/* and the tracking keys.
type Policy struct {
	block    Block
	compiled *labelsync.Policy
}

var defaultPolicy = labelsync.MustCompile(rules(Block{}))

func rules(block Block) labelsync.Rules {
	rules := labelsync.Rules{
		// The operator prunes Routes by maistra.io/owner*, and IOR finds its own by these labels.
		Reserved: []string{"maistra.io/*"},
		Disabled: block.Enabled != nil && !*block.Enabled,
		Include:  block.Include,
		Exclude:  block.Exclude,
	}
	for _, tool := range Tools() {
		rules.Tracking = append(rules.Tracking, tool.Labels...)
	}
	return rules
}

// New checks block and compiles it.
func New(block Block) (Policy, error) {
	compiled, err := labelsync.Compile(rules(block))
	if err != nil {
		return Policy{}, fmt.Errorf("copyLabels: %w", err)
	}
	return Policy{block: block, compiled: compiled}, nil
}

// Parse reads a block written as YAML or JSON. Empty text gives the default policy.
func Parse(text string) (Policy, error) {
	var block Block
	documents := 0
	err := yamltext.NewReader(MaxMiB).Strict(strings.NewReader(text), func(doc []byte) (err error) {
		if documents++; documents > 1 {
			return errors.New("there can be only one block")
		}
		block, err = yamltext.DecodeStrict[Block](doc)
		return err
	})
	if err != nil {
		return Policy{}, fmt.Errorf("copyLabels: %w", err)
	}
	return New(block)
}

// FromEnv parses IOR_COPY_LABELS.
func FromEnv() (Policy, error) {
	policy, err := Parse(os.Getenv(EnvVar))
	if err != nil {
		return Policy{}, fmt.Errorf("%s: %w", EnvVar, err)
	}
	return policy, nil
}

// Block returns what the policy was made from.
func (p Policy) Block() Block { return p.block }

// Labels returns the filter for labels.
func (p Policy) Labels() *labelsync.Policy {
	if p.compiled == nil {
		return defaultPolicy
	}
	return p.compiled
}
