package nvidia

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

func TestDeclarationsAgreeWithNVIDIAsHeaders(t *testing.T) {
	var source strings.Builder
	source.WriteString("#include \"testdata/header_check.c\"\n")
	for code := driver.Success; code <= driver.ErrUnknown; code++ {
		if name := code.Error(); strings.HasPrefix(name, "CUDA_") {
			fmt.Fprintf(&source, "CHECK(%s == %d)\n", name, code)
		}
	}
	fmt.Fprintf(&source, "CHECK(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES == %d)\n", driver.MaxDynamicSharedBytes)
	fmt.Fprintf(&source, "CHECK(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED == %d)\n", driver.NonPortableClusterSize)
	fmt.Fprintf(&source, "CHECK(sizeof(CUtensorMap) == %d)\n", len(driver.TensorMap{}))

	include := filepath.Dir(testenv.CUDAFile(t, "targets/x86_64-linux/include/cuda.h"))
	gcc := exec.Command(testenv.Program(t, "gcc"), "-fsyntax-only", "-Wall", "-Werror", "-I", include, "-xc", "-")
	gcc.Stdin = strings.NewReader(source.String())
	if out, err := gcc.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
