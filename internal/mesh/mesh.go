// Package mesh knows which namespaces a controller serves.
package mesh

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
)

// State is how a namespace stands to the mesh.
//
//	Outside -> Joining -> Member -> Frozen -> Outside
//
// A namespace that is listed again goes from any state back to Joining.
type State int

// The states.
const (
	// Outside namespaces are not the controller's.
	Outside State = iota
	// Joining ones are listed, but their objects may still be missing from a cache.
	Joining
	// Member namespaces are served.
	Member
	// Frozen ones were dropped from the list, which proves nothing. Their Routes stay as they are.
	Frozen
)

// Mesh is limited by any of a list of namespaces, selectors, and what was Found.
// It is safe for concurrent use, and takes no other lock under its own.
type Mesh struct {
	mu sync.Mutex
	// states has metav1.NamespaceAll, in place of a list, to stand for all.
	states map[string]State
	// A namespace must match one of selectors, unless there are none.
	selectors []labels.Selector
	labels    map[string]labels.Set
	// found is nil if no control plane is read.
	found Found
	// generation counts the changes that may have given some namespace another state.
	generation int
}

// New returns a mesh. One that is to be limited is empty until it is told how,
// so that no namespace can seem to leave.
func New(byList, bySelectors bool) *Mesh {
	m := &Mesh{states: map[string]State{}, labels: map[string]labels.Set{}}
	if !byList {
		m.states[metav1.NamespaceAll] = Member
	}
	if bySelectors {
		m.selectors = []labels.Selector{labels.Nothing()}
	}
	return m
}

// State returns the state of a namespace.
func (m *Mesh) State(namespace string) State {
	m.mu.Lock()
	defer m.mu.Unlock()
	state := m.states[namespace]
	if all := m.states[metav1.NamespaceAll]; all.listed() {
		state = all
	}
	if state.listed() && !m.selects(namespace) {
		return Outside
	}
	if state == Member && m.found != nil {
		return m.found.State(namespace)
	}
	return state
}

// Found returns what was last given to SetFound.
func (m *Mesh) Found() Found {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.found
}

// SetFound returns what it replaces.
func (m *Mesh) SetFound(found Found) (before Found) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before, m.found = m.found, found
	m.generation++
	return before
}

// Generation changes whenever the state of any namespace does. A namespace's
// objects are in the caches for as long as it is a Member, so what was read
// from them between two equal generations is complete.
func (m *Mesh) Generation() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.generation
}

func (s State) listed() bool { return s == Joining || s == Member }

func (m *Mesh) selects(namespace string) bool {
	set, known := m.labels[namespace]
	for _, selector := range m.selectors {
		if known && selector.Matches(set) {
			return true
		}
	}
	return len(m.selectors) == 0
}

// In returns, in order, the entries of the list that are in a state.
func (m *Mesh) In(state State) []string {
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
func (m *Mesh) SetList(namespaces []string) (joined, dropped sets.Set[string]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	listed := sets.New(namespaces...)
	joined, dropped = sets.New[string](), sets.New[string]()
	for namespace := range listed {
		if !m.states[namespace].listed() {
			m.states[namespace] = Joining
			joined.Insert(namespace)
		}
	}
	for namespace, state := range m.states {
		switch {
		case listed.Has(namespace):
		case namespace == metav1.NamespaceAll || listed.Has(metav1.NamespaceAll):
			delete(m.states, namespace)
			m.generation++
		case state.listed():
			m.states[namespace] = Frozen
			dropped.Insert(namespace)
		}
	}
	m.generation += joined.Len() + dropped.Len()
	return joined, dropped
}

// Move changes the state of an entry of the list, if it is still from, and reports whether it was.
func (m *Mesh) Move(namespace string, from, to State) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.states[namespace] != from {
		return false
	}
	m.states[namespace] = to
	if to == Outside {
		delete(m.states, namespace)
	}
	m.generation++
	return true
}

// SetSelectors sets the selectors, and returns the namespaces that they no longer match.
func (m *Mesh) SetSelectors(selectors []labels.Selector) (dropped []string) {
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
func (m *Mesh) SetLabels(namespace string, set labels.Set) (before, now bool) {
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
