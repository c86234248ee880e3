//go:build cgo && linux

package nvidia

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

const signatures = `.version 8.1
.target sm_80
.address_size 64
.visible .entry none() { ret; }
.visible .entry mixed(.param .u8 a, .param .u64 b, .param .u16 c, .param .align 16 .b8 d[48], .param .f32 e) { ret; }
.visible .entry wide(.param .u32 a, .param .align 8 .b8 b[20000], .param .u16 c) { ret; }
`

// Each parameter lies at the next multiple of its alignment.
var wantParams = map[string][]driver.Param{
	"none":  nil,
	"mixed": {{Offset: 0, Size: 1}, {Offset: 8, Size: 8}, {Offset: 16, Size: 2}, {Offset: 32, Size: 48}, {Offset: 80, Size: 4}},
	"wide":  {{Offset: 0, Size: 4}, {Offset: 8, Size: 20000}, {Offset: 20008, Size: 2}},
}

func assemble(t *testing.T, text []byte, chip string) []byte {
	t.Helper()
	source, cubin := filepath.Join(t.TempDir(), "k.ptx"), filepath.Join(t.TempDir(), "k.cubin")
	if err := os.WriteFile(source, text, 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command(testenv.CUDAFile(t, "bin/ptxas"), "-arch", chip, source, "-o", cubin).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	image, err := os.ReadFile(cubin)
	if err != nil {
		t.Fatal(err)
	}
	return image
}

func TestLayoutsFromImages(t *testing.T) {
	for _, kind := range []string{"ptx", "sm_80", "sm_90"} {
		t.Run(kind, func(t *testing.T) {
			image := []byte(signatures)
			if kind != "ptx" {
				image = assemble(t, image, kind)
			}
			var l layouts
			l.addModule(1, image)
			for name, want := range wantParams {
				l.addFunction(2, 1, name)
				if got, err := l.params(2); err != nil || !slices.Equal(got, want) {
					t.Errorf("%s: got %v, %v; want %v", name, got, err, want)
				}
			}
			l.removeModule(1)
			if _, err := l.params(2); !errors.Is(err, driver.ErrNotSupported) || len(l.functions) > 0 {
				t.Errorf("after the unload: %v, with %d functions kept", err, len(l.functions))
			}
		})
	}
}

func TestTextAsPeopleSaveItCompiles(t *testing.T) {
	saved := "\ufeff// größer → 更大\r\n" + strings.ReplaceAll(signatures, "\n", "\r\n") + "\x00"
	cubin := assemble(t, bytes.TrimRight(forDriver([]byte(saved)), "\x00"), "sm_80")
	if !bytes.Equal(cubin, assemble(t, []byte(signatures), "sm_80")) {
		t.Error("the code differs from that of the clean text")
	}
	if !bytes.HasPrefix(forDriver(cubin), cubin) {
		t.Error("a binary image was changed")
	}
}

func FuzzRecordParams(f *testing.F) {
	f.Add([]byte("\x04\x17\x0c\x00\x00\x00\x00\x00\x01\x00\x08\x00\x00\xf0\x21\x00\x03\x19\x10\x00"))
	f.Fuzz(func(t *testing.T, records []byte) {
		params, _ := recordParams(records)
		if len(params)*(recordHeader+paramPayload) > len(records) {
			t.Errorf("%d parameters from %d bytes", len(params), len(records))
		}
	})
}
