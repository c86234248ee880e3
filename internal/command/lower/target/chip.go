// Package target chooses the chip and the PTX version of kernels. Both are the oldest
// that will do, so that a program runs on as many GPUs and drivers as it can.
package target

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// chips lists, newest first, the words in device operations that call for a chip.
var chips = []struct {
	name  string
	words *regexp.Regexp
}{
	{"sm_90a", regexp.MustCompile(`wgmma|nvgpu\.warpgroup|setmaxreg|setmaxnreg`)},
	{"sm_90", regexp.MustCompile(`nvgpu\.tma|\.async\.bulk|mbarrier|[."%]n?cluster|elect\.sync|stmatrix|fence\.proxy|griddepcontrol|mapa\b`)},
	{"sm_89", regexp.MustCompile(`f8E[45]|e4m3|e5m2`)},
	{"sm_80", regexp.MustCompile(`\bmma\.s|cp\.async|device_async|redux|bf16|tf32|mma_matrix<\w*f64`)},
}

// symbolUse matches the names that the program chose, which say nothing of a chip.
var symbolUse = regexp.MustCompile(`@[\w.$]+|sym_name = "[^"]*"`)

// baseChip is the oldest chip that current CUDA toolkits support.
const baseChip = "sm_75"

// OldestChip returns the oldest chip that has the module's device operations.
// The driver compiles its PTX for any newer GPU, except that sm_90a stands alone.
func OldestChip(m *mlirtext.Module) string {
	var device strings.Builder
	for op := range m.Ops() {
		if op.OnDevice() && !op.Is("gpu.printf", "cf.assert") {
			device.WriteString(symbolUse.ReplaceAllString(op.Head, "") + "\n")
		}
	}
	for _, chip := range chips {
		if chip.words.MatchString(device.String()) {
			return chip.name
		}
	}
	return baseChip
}

// Features returns, as a feature of LLVM's, a PTX version that has the chip and its usual instructions.
func Features(chip string) string {
	var number int
	_, _ = fmt.Sscanf(chip, "sm_%d", &number) // the command has checked the form
	switch {
	case number >= 100:
		return "+ptx88"
	case number >= 89:
		return "+ptx83"
	default:
		return "+ptx78"
	}
}
