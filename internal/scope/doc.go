// Package scope says which namespaces are served, which mesh each is in, and what that mesh trusts. istiod, `ior run`
// and the read-only commands all ask a Set:
//
//  1. Each control plane, member roll, revision, lock and Namespace is parsed once (object.go), whether it comes from
//     files (files.go), a list (read.go) or a watch (watch.go).
//  2. The Set indexes those objects, and works out which namespaces a change to one can bear on (update.go).
//  3. Every answer about a namespace is a pure function of those objects and the flags (set.go and members.go).
package scope
