package simt_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
	"github.com/cuasync/cuasync/internal/kernel/raw"
)

// faultVariables is one line, so that a body starts on line 10.
const faultVariables = ".shared .u32 s[64], next[4]; .const .u32 c[2]; .extern .shared .b8 dynamic[];" + kerneltest.DeclareHeap +
	".func f(.reg .u32 x) { call f, (x); } .func (.reg .u64 p) escape() { .local .u32 l; cvta.local.u64 p, l; }"

// ownWord points %r2 at the thread's word of s.
const ownWord = "mov.u32 %r2, s; mad.lo.u32 %r2, %t, 4, %r2;"

func TestFaults(t *testing.T) {
	const low = "setp.lt.u32 %p1, %t, 16;"
	for _, c := range []struct {
		body   string
		code   driver.Code
		thread uint32
		want   string
	}{
		{"st.global.u32 [%ai+4], 1;", driver.ErrIllegalAddress, 63, "illegal 4-byte write"},
		{"ld.u8 %r2, [0];", driver.ErrIllegalAddress, 0, "illegal 1-byte read at 0x0: not allocated"},
		{"ld.global.v2.u32 {%r2, %r3}, [%ai];", driver.ErrMisalignedAddress, 1, "multiple of 8"},
		{ownWord + "ld.shared.u16 %h1, [%r2+1];", driver.ErrMisalignedAddress, 0, "shared address"},
		{ownWord + "st.shared.u32 [next], 0; st.shared.u32 [%r2+4], 1;", driver.ErrIllegalAddress, 63, "offset 256 of s, which has 256 bytes"},
		{ownWord + "st.shared.u32 [%r2+-4], 1;", driver.ErrIllegalAddress, 0, "offset -4 of s"},
		{"st.shared.u32 [dynamic], 1;", driver.ErrIllegalAddress, 0, "the dynamic shared memory"},
		{"cvta.shared.u64 %d1, s; ld.global.u32 %r2, [%d1];", driver.ErrIllegalAddress, 0, "not allocated"},
		{".local .u32 l[8]; mov.u64 %d1, l; add.u64 %d1, %d1, %d0; st.local.u32 [%d1], 1;", driver.ErrIllegalAddress, 8, "local address 0x20"},
		{"call (%d1), escape, (); ld.u32 %r2, [%d1];", driver.ErrIllegalAddress, 0, "live frames"},
		{".local .u32 l; cvta.local.u64 %d1, l; atom.add.u32 %r2, [%d1], 1;", driver.ErrInvalidAddressSpace, 0, "atomics need"},
		{"ld.const.u32 %r2, [c+8];", driver.ErrIllegalAddress, 0, "illegal 4-byte read"},
		{"cvta.const.u64 %d1, c; st.u32 [%d1], 1;", driver.ErrIllegalAddress, 0, "variable c is read-only"},
		{"ld.param.u64 %d1, [pb+8];", driver.ErrIllegalAddress, 0, "parameter space"},
		{"call (%d1), malloc, (4); mov.u32 %r2, 0; l: st.u32 [%d1], 1; call free, (%d1); bra l;", driver.ErrIllegalAddress, 0, "illegal 4-byte write"},
		{"call (%d1), malloc, (4); call free, (%d1); call free, (%d1);", driver.ErrIllegalAddress, 0, "free(0x"},
		{"alloca.u64 %d1, 600000;", driver.ErrHardwareStackError, 0, "stack overflow"},
		{"stackrestore.u64 64;", driver.ErrHardwareStackError, 0, "stackrestore"},
		{"p: .callprototype _ (); call %a, (), p;", driver.ErrInvalidPC, 0, "no device function"},
		{"p: .callprototype _ (); mov.u64 %d1, f; call %d1, (), p;", driver.ErrInvalidPC, 0, "prototype"},
		{"list: .branchtargets l, l; brx.idx %t, list; l:", driver.ErrInvalidPC, 2, "2 targets"},
		{"setp.eq.u32 %p1, %t, 37; @%p1 trap;", driver.ErrLaunchFailed, 37, "trap"},
		{"shfl.sync.idx.b32 %r2, %t, 0, 31, 0xffff;", driver.ErrIllegalInstruction, 16, "bad member mask 0x0000ffff"},
		{low + "@%p1 bar.warp.sync -1; bar.sync 0;", driver.ErrLaunchFailed, 0, "bad member mask 0xffffffff: lane 16"},
		{"mov.u32 %t, %laneid;" + low + "selp.b32 %r2, 0x1ffff, 0xffff8000, %p1; bar.warp.sync %r2;", driver.ErrLaunchFailed, 0, "bad member mask 0x0001ffff: lane 16"},
		{low + "@%p1 bra l; bar.sync 0; ret; l: bar.sync 0;", driver.ErrLaunchFailed, 0, "divergent barrier: thread (16,0,0)"},
		{"shr.u32 %r2, %t, 5; bar.sync %r2;", driver.ErrLaunchFailed, 0, "deadlock: every thread is blocked, and this one waits at barrier 0, which has 32 of its 64"},
		{"bar.sync 1, 96;", driver.ErrLaunchFailed, 0, "64 of its 96"},
		{"bar.sync 1, 48;", driver.ErrIllegalInstruction, 0, "48 threads"},
		{"mov.u32 %r2, 16; bar.sync %r2;", driver.ErrIllegalInstruction, 0, "no barrier 16"},
	} {
		g := kerneltest.NewGPU(t)
		g.Lenient = true
		_, _, err := kerneltest.Program{Declarations: faultVariables, Body: c.body, Block: 64}.Launch(g, 0)
		f, ok := errors.AsType[*check.Fault](err)
		if !ok || !errors.Is(err, c.code) || f.Line != 10 || f.Thread.X != c.thread || !strings.Contains(f.Message, c.want) {
			t.Errorf("%s\ngot %v\nwant %v in thread %d, with %q", c.body, err, c.code, c.thread, c.want)
		}
	}
}

func TestEndlessRecursionOverflowsTheStack(t *testing.T) {
	if _, _, err := (kerneltest.Program{Declarations: faultVariables, Body: "call f, (%t);"}).Launch(kerneltest.NewGPU(t), 0); !errors.Is(err, driver.ErrHardwareStackError) {
		t.Error(err)
	}
}

func TestFaultNamesItsPlace(t *testing.T) {
	_, _, err := kerneltest.Program{Declarations: `.file 1 "my kernel.cu"`, Grid: 3, Body: ".loc 1 42 7\nsetp.eq.u32 %p1, %i, 69; @%p1 trap;"}.Launch(kerneltest.NewGPU(t), 0)
	const want = "kernel k, block (2,0,0), thread (5,0,0), PTX line 11 (my kernel.cu:42): the thread executed trap (CUDA_ERROR_LAUNCH_FAILED)"
	if err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestFaultInInlinedCodeNamesTheOutermostCall(t *testing.T) {
	const body = `.loc 1 42 7
		.loc 2 5 1, function_name a, inlined_at 1 42 7
		.loc 1 43 7
		.loc 2 5 1, function_name a, inlined_at 1 43 7
		.loc 2 9 3, function_name b, inlined_at 2 5 1
		trap;`
	_, _, err := kerneltest.Program{Declarations: `.file 1 "kernel.cu" .file 2 "header.h"`, Body: body}.Launch(kerneltest.NewGPU(t), 0)
	if want := "(header.h:9, inlined at kernel.cu:43)"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

// The second page is first touched by vector code, where there is any.
func TestProtectedHostMemoryIsAFault(t *testing.T) {
	g := kerneltest.NewGPU(t)
	page := unix.Getpagesize()
	buffer := kerneltest.Upload(g, make([]byte, 2*page))
	if err := unix.Mprotect(raw.Address(buffer).Bytes(2 * uint64(page))[page:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	err := g.Run(g.Kernel(kerneltest.Wrap("", "\nst.u32 [%ai], 1;"), "k"), page/64, 32, buffer)
	if f, ok := errors.AsType[*check.Fault](err); !ok || f.Code != driver.ErrIllegalAddress || f.Line != 11 {
		t.Error(err)
	}
}

func TestLanesMayGoAroundABarrier(t *testing.T) {
	g := kerneltest.NewGPU(t)
	g.Lenient = true
	body := "setp.lt.u32 %p1, %t, 16; @!%p1 bra l; bar.sync 0; l: st.u32 [%ai], %t;"
	got, _, err := kerneltest.Program{Body: body, Block: 32}.Launch(g, 0)
	if err != nil || len(g.Warnings) != 1 || !strings.Contains(g.Warnings[0].Message, "went around") {
		t.Fatalf("got %v and warnings %v", err, g.Warnings)
	}
	for thread, stored := range got {
		if stored != uint32(thread) {
			t.Errorf("thread %d stored %d", thread, stored)
		}
	}
}

// Each hazard warns once by default and fails a strict launch, in any order of warps.
func TestHazards(t *testing.T) {
	const fill, race, unwritten = ownWord + "st.shared.u32 [%r2], %t;\n", "shared-memory race", "uninitialized shared memory"
	const (
		volatileFill = ownWord + "st.volatile.shared.u32 [%r2], %t;\n"
		// Thread 32 writes a word and raises a flag, and thread 0 goes on.
		passMessage = `.local .u32 copy; st.shared.u32 [next], 0; bar.sync 0; setp.eq.u32 %p1, %t, 32;
			@%p1 st.volatile.shared.u32 [s], 5; @%p1 st.volatile.shared.u32 [next], 1; setp.ne.u32 %p1, %t, 0; @%p1 ret;`
		readMessage = "ld.volatile.shared.u32 %r2, [s]; st.global.u32 [%a], %r2;"
		// Lane 7 reads from lane 8.
		shuffleFromExited, undefined = "setp.ge.u32 %p1, %t, 8; @%p1 ret; shfl.sync.down.b32 %r2, %t, 1, 31, -1;", "uses an undefined value"
	)
	for _, c := range []struct{ body, want string }{
		{fill + "xor.b32 %r3, %r2, 128; ld.shared.u32 %r3, [%r3];", race},
		{fill + "xor.b32 %r3, %r2, 4; ld.shared.u32 %r3, [%r3];", race},
		{fill + "bar.sync 0; xor.b32 %r3, %r2, 128; ld.shared.u32 %r3, [%r3];\nst.shared.u32 [%r2], 99;", race},
		{fill + "bar.warp.sync -1; xor.b32 %r3, %r2, 128; ld.shared.u8 %r3, [%r3+3];", race},
		{"st.shared.u32 [s], %t;", race},
		{fill + "bar.sync 0; xor.b32 %r3, %r2, 128; red.shared.add.u32 [%r3], 1;\nld.shared.u32 %r3, [%r2];", race},
		{"setp.lt.u32 %p1, %t, 32; @%p1 st.shared.u32 [s], 7; setp.eq.u32 %p1, %t, 32; @%p1 ld.shared.u32 %r2, [s];", race},
		{"setp.lt.u32 %p1, %t, 2; @%p1 st.shared.u32 [s], 7; setp.eq.u32 %p1, %t, 2; @%p1 ld.shared.u32 %r2, [s];", race},
		{"st.shared.u32 [s], 7; bar.sync 0; setp.lt.u32 %p1, %t, 32; selp.u32 %r2, 7, 8, %p1; st.shared.u32 [s], %r2;", race},
		{"and.b32 %r2, %t, 31; setp.eq.u32 %p1, %r2, 3; @%p1 st.shared.u32 [s], 7; bar.warp.sync -1; ld.shared.u32 %r2, [s];", ""},
		{volatileFill + "xor.b32 %r3, %r2, 128; ld.volatile.shared.u32 %r3, [%r3]; st.u32 [%ai], %r3;", race},
		{volatileFill + "membar.cta; xor.b32 %r3, %r2, 128; ld.volatile.shared.u32 %r3, [%r3]; st.global.u32 [%ai], %r3;", race},
		{volatileFill + "xor.b32 %r3, %r2, 128; ld.volatile.shared.u32 %r3, [%r3]; setp.eq.u32 %p1, %r3, 5; @%p1 st.u32 [%ai], 1;", race},
		{volatileFill + "xor.b32 %r3, %r2, 128; st.volatile.shared.u32 [%r3], %t;", race},
		{fill + "st.volatile.u32 [%ai], 1; red.add.u32 [%b], 1; xor.b32 %r3, %r2, 128; ld.shared.u32 %r3, [%r3];", race},
		{volatileFill + "xor.b32 %r3, %r2, 4; ld.volatile.shared.u32 %r3, [%r3]; st.volatile.shared.u32 [%r2], %r3;", ""},
		{"st.volatile.shared.u32 [s], %t;", ""},
		{passMessage + "l: ld.volatile.shared.u32 %r3, [next]; setp.eq.u32 %p1, %r3, 0; @%p1 bra l;" + readMessage, ""},
		{passMessage + "l: ld.volatile.shared.u32 %r3, [next]; st.local.u32 [copy], %r3; ld.local.u32 %r4, [copy]; setp.eq.u32 %p1, %r4, 0; @%p1 bra l;" + readMessage, ""},
		{passMessage + "ld.volatile.shared.u32 %r3, [next]; setp.eq.u32 %p1, %r3, 0; @%p1 ret; membar.cta;" + readMessage, ""},
		{`st.shared.v2.u32 [s], {0, 0}; bar.sync 0; l: atom.shared.cas.b32 %r2, [s], 0, 1; setp.ne.u32 %p1, %r2, 0; @%p1 bra l;
			ld.volatile.shared.u32 %r3, [s+4]; add.u32 %r3, %r3, 1; st.volatile.shared.u32 [s+4], %r3; st.volatile.shared.u32 [s], 0;`, ""},
		{"st.shared.u32 [s], 99; bar.sync 0; ld.volatile.shared.u32 %r2, [s]; setp.lt.u32 %p1, %t, %r2; @%p1 red.shared.min.u32 [s], %t;", ""},
		{"mov.u32 %r2, %laneid; setp.lt.u32 %p1, %r2, 16; @!%p1 bra l; bar.sync 0; l: st.u32 [%ai], 1;", "of the same warp went around"},
		{"setp.lt.u32 %p1, %t, 16; @%p1 bar.sync 0; st.u32 [%ai], 1;", "went around"},
		{shuffleFromExited + "st.global.u32 [%ai], %r2;", undefined},
		{shuffleFromExited + "add.u32 %r2, %r2, %t; shfl.sync.down.b32 %r2, %r2, 4, 31, -1; setp.eq.u32 %p1, %t, 3; @%p1 red.add.u32 [%a], %r2;", undefined},
		{shuffleFromExited + "and.b32 %r2, %r2, 4; cvt.u64.u32 %d1, %r2; add.u64 %d1, %d1, %a; ld.u32 %r3, [%d1];", undefined},
		{"setp.ge.u32 %p1, %t, 8; @%p1 bra l; shfl.sync.bfly.b32 %r2, %t, 8, 31, 0xff; st.u32 [%ai], %r2; l:", undefined},
		{shuffleFromExited + "add.u32 %r2, %r2, %t; shfl.sync.down.b32 %r2, %r2, 4, 31, -1; setp.eq.u32 %p1, %t, 2; @%p1 red.add.u32 [%a], %r2;", ""},
		{shuffleFromExited + "setp.lt.u32 %p1, %t, 7; selp.u32 %r3, %r2, 0, %p1; st.u32 [%ai], %r3;", ""},
		{shuffleFromExited + "setp.lt.u32 %p1, %t, 7; setp.gt.u32 %p2, %r2, %t; and.pred %p1, %p1, %p2; selp.u32 %r3, %r2, %t, %p1; st.u32 [%ai], %r3;", ""},
		{shuffleFromExited + "setp.eq.u32 %p1, %t, 7; @%p1 mov.u32 %r2, 0; st.u32 [%ai], %r2;", ""},
		{shuffleFromExited + ".local .u32 spill; cvta.local.u64 %d1, spill; st.u32 [%d1], %r2;", ""},
		{"ld.shared.u32 %r2, [s];", unwritten},
		{strings.Repeat("ld.shared.u32 %r2, [s];", 9), unwritten},
		{"setp.lt.u32 %p1, %t, 32; @%p1 bra l; bar.sync 0; l: st.u32 [%ai], 1;", "the warp of thread (0,0,0) went around"},
		{"setp.lt.u32 %p1, %t, 32; @!%p1 bra l; bar.sync 0; l: st.u32 [%ai], 1;", "the warp of thread (32,0,0) went around"},
		{"setp.lt.u32 %p1, %t, 32; @%p1 bra l; bar.sync 0; ret; l: bar.sync 0;", "other warps of the block are at another one"},
		{"setp.lt.u32 %p1, %t, 32; @%p1 bra l; bar.sync 0; st.u32 [%ai], 1; l:", ""},
		{"setp.lt.u32 %p1, %t, 32; @%p1 bra l; bar.sync 0; ret; l: st.u32 [%ai], 1;", ""},
		{"setp.lt.u32 %p1, %t, 32; @%p1 bra l; bar.sync 1, 64; ret; l: bar.sync 1, 64;", ""},
		{"shfl.sync.idx.b32 %r2, %r0, 0, 31, 32;", "bad member mask"},
		{"red.shared.add.u32 [s], 1;", unwritten},
		{fill + "bar.sync 0; xor.b32 %r3, %r2, 128; ld.shared.u32 %r3, [%r3];", ""},
		{fill + "bar.warp.sync -1; xor.b32 %r3, %r2, 4; ld.shared.u32 %r3, [%r3];", ""},
		{fill + "bar.sync 1, 64; xor.b32 %r3, %r2, 128; ld.shared.u32 %r3, [%r3];", ""},
		{"st.shared.u32 [s], 5; ld.shared.u32 %r2, [s];", ""},
		{"mov.u32 %r2, s; add.u32 %r2, %r2, %t; st.shared.u8 [%r2], %t; ld.shared.u8 %r3, [%r2];", ""},
		{"setp.eq.u32 %p1, %t, 0; @%p1 st.shared.u8 [s], 1; bar.sync 0; ld.shared.v2.u32 {%r2, %r3}, [s];", ""},
	} {
		p := kerneltest.Program{Declarations: faultVariables, Body: c.body, Block: 64}
		for seed := range uint64(3) {
			g := kerneltest.NewGPU(t)
			_, _, strict := p.Launch(g, seed)
			g.Lenient = true
			_, _, err := p.Launch(g, seed)
			found := 0
			for _, w := range g.Warnings {
				found += kerneltest.Pick(strings.Contains(w.Message, c.want), 1, 0)
			}
			if err != nil || (strict == nil) != (c.want == "") || (found == 0) != (c.want == "") || found > 3 {
				t.Errorf("%s\nseed %d: got %v, warnings %v, and %v when strict; want %q", c.body, seed, err, g.Warnings, strict, c.want)
			}
		}
	}
}

func TestGlobalMemoryHazards(t *testing.T) {
	g := kerneltest.NewGPU(t)
	copyKernel := g.Kernel(kerneltest.Wrap("", "ld.global.u32 %r2, [%ai]; st.global.u32 [%bi], %r2;"), "k")
	var regions [3]*check.Region
	for i := range regions {
		regions[i], _ = g.Allocate(1024, 1)
		regions[i].TrackInitialization()
	}
	a, b, c := regions[0], regions[1], regions[2]
	expect := func(from, to *check.Region, threads int, want string) {
		t.Helper()
		if err := g.Run(copyKernel, 1, threads, from.Base, to.Base); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	expect(a, b, 1, "nothing has written byte 0 of")
	a.MarkWritten(a.Base, 400)
	expect(a, b, 100, "")
	expect(b, c, 100, "")
	expect(b, c, 101, "nothing has written byte 400 of")
	a.MarkWritten(a.Base+400, 624)
	expect(a, b, 256, "")
	if a.WrittenMap() != nil || b.WrittenMap() != nil {
		t.Error("regions that have been written in full are still tracked")
	}
	a.Padding, b.Padding = 256, 256
	expect(a, b, 257, "offset 1024 of a test buffer, which has 1024 bytes")
	g.Lenient = true
	if expect(a, b, 300, ""); len(g.Warnings) != 2 {
		t.Errorf("the warnings are %v", g.Warnings)
	}
}

func TestRefusals(t *testing.T) {
	const declarations = ".extern .func missing(); .extern .func __nv_expf(); .extern .func cudaLaunchDeviceV2(); .extern .global .u32 elsewhere; .shared .u32 s; .func f(.param .b64 x) {}"
	for body, want := range map[string]string{
		"frobnicate.u32 %r1;":                   "frobnicate.u32: unsupported instruction",
		"ld.global.wobbly.u32 %r1, [%a];":       ".wobbly is not supported",
		"txq.width.b32 %r1, [%a];":              "textures and surfaces",
		"call missing;":                         "missing is not defined",
		"call __nv_expf;":                       "libdevice",
		"call cudaLaunchDeviceV2;":              "device-side launch",
		"call f;":                               "0 arguments",
		"{ .param .b32 x; call f, (x); }":       "4 bytes are passed",
		"ld.global.u32 %r1, [elsewhere];":       "elsewhere is not defined",
		"ld.global.u32 %r1, [s];":               "s is in the shared space",
		"st.param.u64 [pa], 0;":                 "read-only",
		"mov.u32 %r1, %d1;":                     "register %d1 is .b64",
		"mov.u32 %r1, %nonsense;":               "%nonsense",
		"add.u32 %r1, %tid.x, 1;":               "%tid.x is not a declared register",
		"mov.u32 1, %r1;":                       "must be a register",
		"ld.v2.u32 {%r1, %r2, %r3, %r4}, [%a];": "2 elements",
		"atom.inc.u64 %d1, [%a], 1;":            "does not apply",
		"atom.local.add.u32 %r1, [%a], 1;":      "global or shared",
		"shfl.sync.idx.b32 %r1, %r1, 0, 31;":    "5 operands",
	} {
		_, err := kerneltest.NewGPU(t).Load(kerneltest.Wrap(declarations, body))
		if err == nil || !strings.Contains(err.Error(), "PTX line 10") || !strings.Contains(err.Error(), want) || !errors.Is(err, driver.ErrInvalidPTX) {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}

// Whatever loads must run without a panic or an access outside its memory.
func FuzzKernel(f *testing.F) {
	for _, body := range []string{
		ownWord + "st.shared.v2.u16 [%r2], {1, 2}; bar.sync 0; atom.shared.cas.b32 %r3, [%r2], 1, 2; red.add.f32 [%ai], %r3;",
		".local .b8 l[9]; cvta.local.u64 %d1, l; st.u8 [%d1+8], %t; call (%d2), escape, (); alloca.u64 %d3, 8, 8; call (%d4), malloc, (4);",
		"list: .branchtargets x, y; and.b32 %r2, %t, 1; brx.idx %r2, list; x: shfl.sync.up.b32 %r3|%p1, %t, 1, 0, -1; y: @%p1 bra x;",
		"mov.b128 %q1, {%a, %b}; st.b128 [%a], %q1; ld.param.v2.s8 {%h1, %r1}, [pa+2]; match.any.sync.b32 %r2, %t, 3; bar.red.and.pred %p1, 1, 64, !%p2;",
		"{ .param .b64 x, y; p: .callprototype (.param .b64 _) _ (); mov.u64 %d1, escape; call (y), %d1, (), p; } vote.sync.ballot.b32 %r2, %p1, %r3;",
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		g := kerneltest.NewGPU(t)
		g.Lenient, g.Patience = true, fuzzPatience
		m, err := g.Load(kerneltest.Wrap(faultVariables, body))
		if err != nil {
			return
		}
		k, _ := m.Kernel("k")
		err = g.Run(k, 2, 40, kerneltest.Upload(g, make([]uint32, 80)), kerneltest.Upload(g, make([]uint32, 80)))
		if err != nil && (strings.Contains(err.Error(), "internal error") || strings.Contains(err.Error(), "the host has unmapped")) {
			t.Fatal(err)
		}
	})
}

const fuzzPatience = 20 * time.Millisecond
