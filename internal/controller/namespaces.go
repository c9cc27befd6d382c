package controller

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/scope"
)

// namespaceStates is limited by any of a list of namespaces, selectors, and what was Found.
// It is safe for concurrent use, and takes no other lock under its own.
type namespaceStates struct {
	mu sync.Mutex
	// states has metav1.NamespaceAll, in place of a list, to stand for all.
	states map[string]scope.State
	// A namespace must match one of selectors, unless there are none.
	selectors []labels.Selector
	labels    map[string]labels.Set
	// found is nil if no control plane is read.
	found scope.Found
	// generation counts the changes that may have given some namespace another state.
	generation int
}

// newNamespaceStates returns a mesh. One that is to be limited is empty until it is told how,
// so that no namespace can seem to leave.
func newNamespaceStates(byList, bySelectors bool) *namespaceStates {
	m := &namespaceStates{states: map[string]scope.State{}, labels: map[string]labels.Set{}}
	if !byList {
		m.states[metav1.NamespaceAll] = scope.Member
	}
	if bySelectors {
		m.selectors = []labels.Selector{labels.Nothing()}
	}
	return m
}

// State returns the state of a namespace.
func (m *namespaceStates) State(namespace string) scope.State {
	m.mu.Lock()
	defer m.mu.Unlock()
	state := m.states[namespace]
	if all := m.states[metav1.NamespaceAll]; isListed(all) {
		state = all
	}
	if isListed(state) && !m.selects(namespace) {
		return scope.Outside
	}
	if state == scope.Member && m.found != nil {
		return m.found.State(namespace)
	}
	return state
}

// Found returns what was last given to SetFound.
func (m *namespaceStates) Found() scope.Found {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.found
}

// SetFound returns what it replaces.
func (m *namespaceStates) SetFound(found scope.Found) (before scope.Found) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before, m.found = m.found, found
	m.generation++
	return before
}

// Generation changes whenever the state of any namespace does. A namespace's
// objects are in the caches for as long as it is a Member, so what was read
// from them between two equal generations is complete.
func (m *namespaceStates) Generation() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.generation
}

func isListed(s scope.State) bool { return s == scope.Joining || s == scope.Member }

func (m *namespaceStates) selects(namespace string) bool {
	set, known := m.labels[namespace]
	for _, selector := range m.selectors {
		if known && selector.Matches(set) {
			return true
		}
	}
	return len(m.selectors) == 0
}

// In returns, in order, the entries of the list that are in a state.
func (m *namespaceStates) In(state scope.State) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	namespaces := sets.New[string]()
	for namespace, s := range m.states {
		if s == state {
			namespaces.Insert(namespace)
		}
	}
	return sets.List(namespaces)
}

// SetList sets the list. It returns the namespaces that are now Joining and were
// not, and those that are now Frozen and were not.
func (m *namespaceStates) SetList(namespaces []string) (joined, dropped sets.Set[string]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	listed := sets.New(namespaces...)
	joined, dropped = sets.New[string](), sets.New[string]()
	for namespace := range listed {
		if !isListed(m.states[namespace]) {
			m.states[namespace] = scope.Joining
			joined.Insert(namespace)
		}
	}
	for namespace, state := range m.states {
		switch {
		case listed.Has(namespace):
		case namespace == metav1.NamespaceAll || listed.Has(metav1.NamespaceAll):
			delete(m.states, namespace)
			m.generation++
		case isListed(state):
			m.states[namespace] = scope.Frozen
			dropped.Insert(namespace)
		}
	}
	m.generation += joined.Len() + dropped.Len()
	return joined, dropped
}

// Move changes the state of an entry of the list, if it is still from, and reports whether it was.
func (m *namespaceStates) Move(namespace string, from, to scope.State) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.states[namespace] != from {
		return false
	}
	m.states[namespace] = to
	if to == scope.Outside {
		delete(m.states, namespace)
	}
	m.generation++
	return true
}

// SetSelectors sets the selectors, and returns the namespaces that they no longer match.
func (m *namespaceStates) SetSelectors(selectors []labels.Selector) (dropped []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := sets.New[string]()
	for namespace := range m.labels {
		if m.selects(namespace) {
			before.Insert(namespace)
		}
	}
	m.selectors = selectors
	m.generation++
	for _, namespace := range sets.List(before) {
		if !m.selects(namespace) {
			dropped = append(dropped, namespace)
		}
	}
	return dropped
}

// SetLabels records a namespace's labels, which are nil once it is deleted. It
// returns whether the selectors matched it before, and whether they do now.
func (m *namespaceStates) SetLabels(namespace string, set labels.Set) (before, now bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before = m.selects(namespace)
	if m.labels[namespace] = set; set == nil {
		delete(m.labels, namespace)
	}
	if now = m.selects(namespace); now != before {
		m.generation++
	}
	return before, now
}
