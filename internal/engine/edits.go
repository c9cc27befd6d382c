package engine

import "github.com/maistra/ior-labelsync/internal/route"

// edits holds, by owner, the Routes that someone else has changed or deleted, as
// they were before. It is nil between terms, when no reconcile would empty it.
type edits map[Key]map[Key]*route.Route

func (x edits) note(owner Key, was *route.Route) {
	if x == nil {
		return
	}
	if x[owner] == nil {
		x[owner] = map[Key]*route.Route{}
	}
	if x[owner][was.Key()] == nil {
		x[owner][was.Key()] = was
	}
}

// take returns what others changed before planned was read. A Route that differs
// from cached by now stays noted, for the reconcile that its event brings.
func (x edits) take(owner Key, planned []route.Change, cached map[Key]*route.Route) map[Key]*route.Route {
	taken := x[owner]
	delete(x, owner)
	for _, change := range planned {
		name := change.Route().Key()
		if taken[name] != nil && change.Before != nil && change.Before != cached[name] && change.Cause != route.CauseStaleStatus {
			x.note(owner, taken[name])
			delete(taken, name)
		}
	}
	return taken
}
