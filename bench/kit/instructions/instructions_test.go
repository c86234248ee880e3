package instructions

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

// oddDevice is the emulator, but rounds down where it is asked to round up, refuses vmad,
// and fills with zeros in place of NaNs.
type oddDevice struct{ driver.Context }

func (d oddDevice) LoadModule(image []byte, level int) (driver.Module, error) {
	if bytes.Contains(image, []byte("vmad")) {
		return 0, driver.ErrInvalidPTX
	}
	return d.Context.LoadModule(bytes.ReplaceAll(image, []byte(".rp."), []byte(".rm.")), level)
}

func (d oddDevice) EncodeTensorMap(dst *driver.TensorMap, t *driver.TensorTiling) error {
	t.OutOfBoundsFill = 0
	return d.Context.EncodeTensorMap(dst, t)
}

func openEmulator(t *testing.T) driver.Context {
	machine, err := emu.Open(emu.Options{})
	if err != nil {
		t.Fatal(err)
	}
	device, err := machine.Open(0)
	if err != nil {
		t.Fatal(err)
	}
	return device
}

func TestDifferencesAreFoundAndNoneInvented(t *testing.T) {
	report, err := Compare(oddDevice{openEmulator(t)}, emu.Version, 23)
	if err != nil {
		t.Fatal(err)
	}
	kinds := map[string]bool{}
	for _, d := range report.Differences {
		switch {
		case strings.Contains(d.Form, "vmad") && strings.Contains(d.Example, "refuses"):
			kinds["refused"] = true
		case strings.Contains(d.Form, ".rp.") && d.Open == "":
			kinds["rounded"] = true
		default:
			t.Errorf("invented: %+v", d)
		}
	}
	if len(kinds) != 2 || report.Forms < 100 {
		t.Errorf("found %v in %d forms", kinds, report.Forms)
	}
	for _, row := range report.Assumptions {
		if strings.HasPrefix(row[1], "differs") != strings.Contains(row[0], "NaN") {
			t.Errorf("%q", row)
		}
	}
}

// What is not arithmetic has not been compared with ptxas elsewhere.
func TestPtxasTakesTheKernels(t *testing.T) {
	c := &comparison{emulator: openEmulator(t), header: header(&driver.Info{Major: 9}, 12040)}
	var batch []statement
	opcodes := []string{"atom", "red", "shfl", "redux", "match", "vote"}
	for _, s := range statements() {
		if slices.Contains(opcodes, s.form.Opcode) && c.has(s) {
			batch = append(batch, s)
		}
	}
	for _, opcode := range opcodes {
		if !slices.ContainsFunc(batch, func(s statement) bool { return s.form.Opcode == opcode }) {
			t.Errorf("no form of %s is tried", opcode)
		}
	}
	for _, text := range []string{tileKernel, c.module(batch)} {
		path := filepath.Join(t.TempDir(), "k.ptx")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if out, err := exec.Command(testenv.CUDAFile(t, "bin/ptxas"), "-O0", "-arch=sm_90", path, "-o", path+".cubin").CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	}
}
