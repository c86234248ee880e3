package target

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

// The versions are those in the PTX ISA's notes on each instruction and target.
func TestLowestVersion(t *testing.T) {
	for _, c := range []struct {
		chip, parameter, body string
		want                  int
	}{
		{"sm_75", "", "add.u32 r, r, 1;", 74},
		{"sm_75", "", "szext.wrap.u32 r, r, 5;", 76},
		{"sm_90", "", "add.u32 r, r, 1;", 78},
		{"sm_90", "", "elect.sync r|p, -1;", 80},
		{"sm_90", ".param .b8 large[5000]", "", 81},
		{"sm_90", "", "fence.proxy.tensormap::generic.release.gpu;", 0},
		{"sm_90", "", "unknown.to.the.emulator;", 0},
	} {
		text := fmt.Sprintf(".version 8.3\n.target %s\n.address_size 64\n.entry k(%s) { .reg .b32 r; .reg .pred p; %s }\n", c.chip, c.parameter, c.body)
		got := lowestVersion(text)
		if got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
		if got == 0 {
			continue
		}
		path := filepath.Join(t.TempDir(), "k.ptx")
		if err := os.WriteFile(path, []byte(withVersion(text, got)), 0o600); err != nil {
			t.Fatal(err)
		}
		if out, err := exec.Command(testenv.CUDAFile(t, "bin/ptxas"), "-arch=sm_90", path, "-o", path+".cubin").CombinedOutput(); err != nil {
			t.Errorf("%+v: ptxas says %s", c, out)
		}
	}
}
