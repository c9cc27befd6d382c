package copylabels_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/pkg/copylabels"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

func TestToolsIsTheLibrarysTable(t *testing.T) {
	var got []labelsync.Tool
	for _, tool := range copylabels.Tools() {
		got = append(got, labelsync.Tool(tool))
	}
	if !reflect.DeepEqual(got, labelsync.Tools()) {
		t.Errorf("got %+v", got)
	}
}

func TestArgoCDPrunesOnlyUnderLabelTracking(t *testing.T) {
	argo := copylabels.Tools()[0]
	if argo.Name != "Argo CD" || !strings.Contains(argo.Effect, "under label tracking") || !strings.Contains(argo.AnnotationEffect, "does not prune") {
		t.Errorf("got %+v", argo)
	}
}
