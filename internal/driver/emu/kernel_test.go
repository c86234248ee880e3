package emu

import (
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
)

// runBody launches one thread of a kernel that may use the heap and two variables.
func (m *machine) runBody(body string) error {
	m.module = must(m.LoadModule([]byte(`.version 8.0 .target sm_90 .address_size 64
		.extern .func (.param .b64 p) malloc(.param .b64 n);
		.extern .func free(.param .b64 p);
		.const .u32 table[8];
		.global .align 4 .u8 three[3];
		.entry k() { .reg .b64 p; .reg .b32 r; .reg .pred more; `+body+` }`), -1))
	m.ok(m.Launch(m.config("k", 1, nil), 0))
	return m.SynchronizeStream(0)
}

func TestKernelsOwnMemoryIsChecked(t *testing.T) {
	for body, want := range map[string]string{
		"call (p), malloc, (16); st.u32 [p], 1; call free, (p); st.u32 [p], 1;": "which was freed",
		"call (p), malloc, (1000000); call free, (p); ld.u32 r, [p+4096];":      "which was freed",
		"call (p), malloc, (16); st.u32 [p+16], 1;":                             "0 bytes past the end of a malloc block",
		"ld.const.u32 r, [table+32];":                                           "0 bytes past the end of a module variable",
		"st.global.u8 [three+4], 1;":                                            "1 bytes past the end of a module variable",
	} {
		t.Run(body, func(t *testing.T) {
			m := newMachine(t, Options{})
			m.fails(m.runBody(body), driver.ErrIllegalAddress, want)
		})
	}
}

func TestKernelsHeapIsReusedWhileItRuns(t *testing.T) {
	m := newMachine(t, Options{Checks: StrictChecks})
	m.ok(m.runBody(`mov.u32 r, 40000;
		again: call (p), malloc, (64); st.u32 [p], r; call free, (p);
		sub.u32 r, r, 1; setp.ne.u32 more, r, 0; @more bra again;`))
	m.d.mu.Lock()
	defer m.d.mu.Unlock()
	if n := m.d.heap.Areas(); n > 3 {
		t.Errorf("a kernel with one live block has mapped %d slabs", n)
	}
}
