//go:build !amd64

package vector

// Other processors have no handlers.
var scalar map[string]uintptr

const noShortcut = 0

// AVX2 and AVX512 are not usable here.
var AVX2, AVX512 Set

func best() *Set { return new(Set) }

// Run has nothing to run here, since no shortcut exists.
func (*Set) Run(*Warp, *Shortcut, *Shortcut) {}
