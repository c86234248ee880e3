package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

// BenchmarkKernels times cuasync run, from source to exit, on a new module of many kernels.
func BenchmarkKernels(b *testing.B) {
	for _, count := range []int{500, 5000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			command, source := testenv.Command(b), filepath.Join(b.TempDir(), "p.mlir")
			if err := os.WriteFile(source, []byte(manyKernels(count)), 0o666); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				cmd := testenv.Exec(b, command, "run", source)
				cmd.Env = append(os.Environ(), "CUASYNC_CACHE=off", "CUASYNC_BACKEND=emulator")
				if printed, err := cmd.CombinedOutput(); err != nil || string(printed) != fmt.Sprintln(count*(count-1)/2) {
					b.Fatalf("%v: %s", err, printed)
				}
			}
		})
	}
}
