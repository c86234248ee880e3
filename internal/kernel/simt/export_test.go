package simt

import (
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/engine"
)

// WatchedAccesses is a worker's budget for watching every block.
var WatchedAccesses = watchedAccesses

// WatchOnlySamples takes that budget away until the test ends, so that most blocks run at full speed.
func WatchOnlySamples(t *testing.T) {
	watchedAccesses = 0
	t.Cleanup(func() { watchedAccesses = WatchedAccesses })
}

// FirstCompilation returns that of the first shape of block that a kernel was launched with.
func FirstCompilation(k *Kernel) *engine.Compilation { return k.variants[0].Compilation }

// ClusterOrder returns the x coordinates of a launch's clusters, in the order in which they start.
func ClusterOrder(described Launch) (order []uint32) {
	l := launch{Launch: described}
	l.plan(&Kernel{})
	for n := range l.count {
		order = append(order, l.clusterID(n).X)
	}
	return order
}
