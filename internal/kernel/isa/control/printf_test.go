package control_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
)

// The expected texts follow the C standard.
func TestPrintf(t *testing.T) {
	g := kerneltest.NewGPU(t)
	k := g.Kernel(kerneltest.Wrap(kerneltest.DeclarePrintf, "call (%r2), vprintf, (%a, %b);"), "k")
	text := func(s string) uint64 { return kerneltest.Upload(g, append([]byte(s), 0)) }
	pair := func(low, high int32) uint64 { return uint64(uint32(low)) | uint64(high)<<32 }
	f := math.Float64bits
	for _, c := range []struct {
		format string
		args   []uint64
		want   string
	}{
		{"100%% \xff é %y %", nil, "100% \xff é %y %"},
		{"%d %u %lld", []uint64{pair(-1, -1), 1 << 63}, "-1 4294967295 -9223372036854775808"},
		{"%i %lu", []uint64{pair(7, 99), 8}, "7 8"},
		{"%hhd %hu", []uint64{pair(0x1ff, 0x1ffff)}, "-1 65535"},
		{"[%5d|%-5d|%05d|%+.3d|% d|%.0d]", []uint64{pair(42, 42), pair(-42, 42), pair(42, 0)}, "[   42|42   |-0042|+042| 42|]"},
		{"%x %#X %#o %#x", []uint64{pair(255, 255), pair(8, 0)}, "ff 0XFF 010 0"},
		{"[%*d|%.*f]", []uint64{pair(-3, 1), 1, f(2.25)}, "[1  |2.2]"},
		{"%c%3c %s [%-4.2s] %s", []uint64{pair('a', 'b'), text("50%d"), text("xyz"), 0}, "a  b 50%d [xy  ] (null)"},
		{"%p %p", []uint64{0xabc, 0}, "0xabc (nil)"},
		{"%f %.0f %#.0f %08.2f", []uint64{f(1.5), f(2.5), f(3), f(-1.005)}, "1.500000 2 3. -0001.00"},
		{"%e %.1E", []uint64{f(12345.678), f(1e-100)}, "1.234568e+04 1.0E-100"},
		{"%g %g %g %g %#g %.3g %g", []uint64{f(100000), f(1e6), f(0.0001), f(0.00001234), f(1.5), f(999.9), 0}, "100000 1e+06 0.0001 1.234e-05 1.50000 1e+03 0"},
		{"%f %05F %+g", []uint64{f(math.NaN()), f(math.Inf(-1)), f(math.Inf(1))}, "nan  -INF +inf"},
		{"%a %.2A", []uint64{f(0.75), f(1024)}, "0x1.8p-1 0X1.00P+10"},
	} {
		g.Output.Reset()
		if err := g.Run(k, 1, 1, text(c.format), kerneltest.Upload(g, append(c.args, 0))); err != nil || g.Output.String() != c.want {
			t.Errorf("%q gives %q, want %q; %v", c.format, &g.Output, c.want, err)
		}
	}
	if err := g.Run(k, 1, 1, text("%s"), kerneltest.Upload(g, []uint64{8})); !errors.Is(err, driver.ErrIllegalAddress) {
		t.Errorf("a bad string gives %v", err)
	}
}

func TestFailedAssertion(t *testing.T) {
	g := kerneltest.NewGPU(t)
	k := g.Kernel(kerneltest.Wrap(".extern .func __assertfail(.param .b64 text, .param .b64 file, .param .b32 line, .param .b64 function, .param .b64 size);",
		"setp.gt.u32 %p1, %t, 1; @%p1 call __assertfail, (%a, %b, 12, %a, 1);"), "k")
	err := g.Run(k, 1, 4, kerneltest.Upload(g, []byte("ok\x00")), kerneltest.Upload(g, []byte("a.cu\x00")))
	const line = "a.cu:12: ok: block: [0,0,0], thread: [%d,0,0] Assertion `ok` failed.\n"
	if !errors.Is(err, driver.ErrAssert) || !strings.Contains(err.Error(), "`ok` failed at a.cu:12") || g.Errors.String() != fmt.Sprintf(line+line, 2, 3) {
		t.Errorf("got %v, and %q", err, &g.Errors)
	}
}
