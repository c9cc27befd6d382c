package kube

import (
	"hash/maphash"
	"sync/atomic"
)

// recent holds strings by their hash, and each takes the place of the last with that hash. So it has a fixed size,
// whatever tenants write, and mostly holds the strings that many objects have.
var (
	recent     [1 << 12]atomic.Pointer[string]
	recentSeed = maphash.MakeSeed()
)

const maxInterned = 256

// Intern returns text, in memory that it shares with other objects if they have it too.
func Intern(text string) string {
	if len(text) > maxInterned {
		return text
	}
	slot := &recent[maphash.String(recentSeed, text)%uint64(len(recent))]
	if held := slot.Load(); held != nil && *held == text {
		return *held
	}
	first := text
	slot.Store(&first)
	return first
}

// InternAll returns a copy of an object's labels or annotations for a cache, in which most of them repeat.
func InternAll(values map[string]string) map[string]string {
	if len(values) == 0 {
		return values
	}
	interned := make(map[string]string, len(values))
	for key, value := range values {
		interned[Intern(key)] = Intern(value)
	}
	return interned
}
