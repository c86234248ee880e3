package nvrtc

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

func TestDeclarationsAgreeWithNVIDIAsHeader(t *testing.T) {
	const source = `#include <nvrtc.h>
#include "calls.h"
#define SAME(result, name, parameters, arguments) \
  _Static_assert(__builtin_types_compatible_p(__typeof__(nvrtc##name), result parameters), #name);
RTC_SYMBOLS(SAME)`
	include := filepath.Dir(testenv.CUDAFile(t, "targets/x86_64-linux/include/nvrtc.h"))
	gcc := exec.Command(testenv.Program(t, "gcc"), "-fsyntax-only", "-Wall", "-Werror", "-I", include, "-xc", "-")
	gcc.Stdin = strings.NewReader(source)
	if out, err := gcc.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
