package copylabels

import "github.com/maistra/ior-labelsync/pkg/labelsync"

// Tool is a deployment tool, with the keys by which it claims an object. It has
// the fields of [labelsync.Tool]. It is not an alias, because a type that moves
// to another package has a new identity for reflection.
type Tool labelsync.Tool

// Tools returns [labelsync.Tools], which needs no Kubernetes module.
func Tools() []Tool {
	var tools []Tool
	for _, tool := range labelsync.Tools() {
		tools = append(tools, Tool(tool))
	}
	return tools
}
