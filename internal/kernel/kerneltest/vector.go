package kerneltest

import (
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/vector"
)

// WithEachSet runs a test with each instruction set.
func WithEachSet(t *testing.T, test func(*testing.T)) {
	defer func(best *vector.Set) { vector.InUse = best }(vector.InUse)
	for name, set := range map[string]*vector.Set{"AVX-512": &vector.AVX512, "AVX2": &vector.AVX2} {
		t.Run(name, func(t *testing.T) {
			if !set.Usable {
				t.Skip("the processor lacks it")
			}
			vector.InUse = set
			test(t)
		})
	}
}

// BothWays loads a kernel with shortcuts and without.
func BothWays(g *GPU, text string) (fast, plain *simt.Kernel) {
	g.T.Helper()
	fast = g.Kernel(text, "k")
	defer func(set *vector.Set) { vector.InUse = set }(vector.InUse)
	vector.InUse = new(vector.Set)
	return fast, g.Kernel(text, "k")
}

// HasHandler reports whether a step of the kernel uses one of the handlers in use.
func HasHandler(k *simt.Kernel, name string) bool {
	for i := range k.Entry.Steps {
		if vector.InUse.Uses(&k.Entry.Steps[i].Shortcut, name) {
			return true
		}
	}
	return false
}

// OnLesserProcessors runs tests with AVX2 alone and with no vector code. Otherwise tests use the
// best set that the processor has.
func OnLesserProcessors(t *testing.T, tests ...func(*testing.T)) {
	defer func(best *vector.Set) { vector.InUse = best }(vector.InUse)
	for _, set := range []*vector.Set{&vector.AVX2, {Usable: true}} {
		if vector.InUse = set; set.Usable {
			for _, test := range tests {
				test(t)
			}
		}
	}
}
