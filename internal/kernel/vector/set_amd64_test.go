package vector

import "testing"

// These run on any x86-64 processor, as they only read the tables.

func TestTablesAreFull(t *testing.T) {
	for i, table := range [][]handlerEntry{
		scalarHandlers[:], avx2Arithmetic[:], avx2Memory[:], avx512Arithmetic[:], avx512Math[:], avx512Memory[:], avx512Warp[:],
	} {
		if handlers := byName(table); len(handlers) != len(table) {
			t.Errorf("table %d has %d names in %d entries", i, len(handlers), len(table))
		}
		for j, e := range table {
			if e.address == 0 || e.name[0] == 0 {
				t.Errorf("entry %d of table %d is empty", j, i)
			}
		}
	}
}

func TestRecipesAndHandlersMatch(t *testing.T) {
	named := map[string]bool{}
	for kind, r := range recipes() {
		if named[r.Handler] = true; !AVX512.Has(r.Handler) {
			t.Errorf("%s names the handler %s, which does not exist", kind, r.Handler)
		}
	}
	for handler := range byName(avx2Arithmetic[:], avx512Arithmetic[:], avx512Math[:]) {
		if !named[handler] {
			t.Errorf("no recipe names the handler %s", handler)
		}
	}
}
