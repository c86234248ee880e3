package check

import (
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func parse(t *testing.T, body string) *ptx.Function {
	t.Helper()
	m, err := ptx.Parse([]byte(`.version 8.0
.target sm_80
.address_size 64
.extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 arguments);
.entry k() { .reg .b32 v, w; .reg .b64 a; .reg .pred p, q; .local .b32 l; .shared .b32 s;` + body + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return m.Kernels()[0]
}

func TestWhichReadsPoll(t *testing.T) {
	const read, test = "again: ld.volatile.u32 v, [a];", "setp.eq.u32 p, w, 0;"
	for body, want := range map[string][2]bool{ // tested, and polls
		"st.global.u32 [a], v;": {false, false},
		"st.global.u32 [a], v; add.u32 w, w, 1;" + test + "@p bra again;":                                         {false, false},
		"setp.eq.u32 q, v, 0; @q bra skip; st.shared.u32 [s], v; skip: add.u32 w, w, 1;" + test + "@p bra again;": {true, false},
		"setp.eq.u32 q, v, 0; @q bra skip; mov.u32 w, 1; skip:" + test + "@p bra again;":                          {true, true},
		"setp.eq.u32 p, v, 0; @p bra done; bra again; done:":                                                      {true, true},
		"setp.eq.u32 q, v, 0; @q bra skip;" + test + "@p bra done; skip: bra again; done:":                        {true, true},
		"mov.u32 w, v;" + test + "@p ret;":                                                                        {true, false},
		"mov.u32 w, v;" + test + "@p ret; membar.gl;":                                                             {true, true},
		"mov.u32 w, v;" + test + "@p bra again;":                                                                  {true, true},
		"setp.ne.u32 p, v, 0; @p mov.u32 w, 1;" + test + "@p bra again;":                                          {true, true},
		"setp.ne.u32 p, v, 0; vote.sync.ballot.b32 w, p, -1;" + test + "@p bra again;":                            {true, true},
		"st.shared.u32 [s], v; bar.sync 0; ld.shared.u32 w, [s];" + test + "@p bra again;":                        {true, true},
	} {
		if p := FindPolling(parse(t, read+body)); [2]bool{p.Tested(0), p.Polls(0)} != want {
			t.Errorf("%s: tested is %v and polls is %v, want %v", body, p.Tested(0), p.Polls(0), want)
		}
	}
}

// zeros is a warp whose registers all hold zero.
type zeros struct{}

func (zeros) Register(int32, int) uint64 { return 0 }
func (zeros) IsLocal(uint64) bool        { return false }

// Lanes 0 and 1 each read from the next lane, so only lane 1 gets an undefined v.
func TestWhereUndefinedValuesAreUsed(t *testing.T) {
	const printf = "{ .param .b64 x, y; .param .b32 n; st.param.b64 [x], a; st.param.b64 [y], a; call (n), vprintf, (x, y); }"
	for body, want := range map[string]bool{
		"st.global.u32 [a], v;":                                                       true,
		"add.u32 w, w, v; red.shared.add.u32 [s], w;":                                 true,
		"st.local.u32 [l], v;" + printf:                                               true,
		"st.local.u32 [l], v; ld.local.u32 w, [l];" + printf:                          false,
		"setp.eq.u32 p, v, 0; @p st.global.u32 [a], 1;":                               true,
		"setp.eq.u32 p, v, 0; @p bra skip; mov.u32 w, 1; st.global.u32 [a], w; skip:": true,
		"setp.eq.u32 p, v, 0; @p bra skip; mov.u32 w, 1; skip: st.global.u32 [a], 1;": false,
		"mul.lo.u32 w, w, v; st.global.u32 [a], w;":                                   false,
		"selp.u32 w, v, 1, p; st.global.u32 [a], w;":                                  false,
		"selp.u32 w, v, 1, !p; st.global.u32 [a], w;":                                 true,
	} {
		f := parse(t, "shfl.sync.down.b32 v, w, 1, 31, -1;"+body)
		var (
			u    Undefined
			used uint32
		)
		u.Shuffle(f, &f.Body[0], 0b11, &[32]uint8{1, 2})
		for i := range f.Body[1:] {
			used |= u.Step(zeros{}, f, &f.Body[1+i], 0b11).Lanes
		}
		if (used != 0) != want || want && used != 0b10 {
			t.Errorf("%s: it is used in lanes %#b", body, used)
		}
	}
}
