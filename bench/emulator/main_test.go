//go:build cgo

package main

import (
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/driver/emu"
)

// The comparison fails if a kernel's result differs from that of C.
func TestKernelsAgreeWithC(t *testing.T) {
	for _, options := range []emu.Options{{}, {Checks: emu.StrictChecks, Seed: 7}} {
		var report, warnings strings.Builder
		options.Warnings = &warnings
		if err := compare(&report, options, 320, 1); err != nil || warnings.Len() > 0 {
			t.Fatalf("%v\n%s", err, &warnings)
		}
		if !strings.Contains(report.String(), "geometric mean") {
			t.Errorf("the report is incomplete:\n%s", &report)
		}
	}
}

// BenchmarkKernels is the emulator's side alone, for profiling.
func BenchmarkKernels(b *testing.B) {
	d, err := openDevice(emu.Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer d.Close()
	repeat := func(b *testing.B, run func() error, err error) {
		for err == nil && b.Loop() {
			err = run()
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	for _, w := range workloads(fullSide) {
		b.Run(w.name, func(b *testing.B) {
			run, err := d.prepare(&w)
			repeat(b, run, err)
		})
	}
	b.Run("empty", func(b *testing.B) {
		run, err := d.emptyLaunch()
		repeat(b, run, err)
	})
}
