package target

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// A driver refuses PTX of a later version than its own, whatever the text holds. LLVM writes
// the version that it was allowed, so each module's is lowered afterwards to what it needs.
// The emulator is the judge of that; its tests compare it with ptxas.

const (
	// oldestVersion is that of CUDA 11.4, the oldest driver that the runtime takes.
	oldestVersion = 74
	// A kernel with more bytes of parameters than smallParameters needs largeParametersVersion.
	smallParameters        = 4096
	largeParametersVersion = 81
)

// versions are those that NVIDIA has defined, up to the latest that the command asks for.
var versions = []int{oldestVersion, 75, 76, 77, 78, 80, 81, 82, 83}

var (
	assembly      = regexp.MustCompile(`assembly = "[^"]*"`)
	versionHeader = regexp.MustCompile(`\.version \d+\.\d`)
)

// WithLowestVersions returns the module with each gpu.binary at the lowest PTX version
// that it needs. It leaves alone one whose features are not [Features] of the chip,
// since the program chose those.
func WithLowestVersions(m *mlirtext.Module, chip string) *mlirtext.Module {
	ours := fmt.Sprintf("features = %q", Features(chip))
	return m.Replace(func(op *mlirtext.Op) string {
		if !op.Is("gpu.binary") || strings.Count(op.Head, ours) != strings.Count(op.Head, "#gpu.object<") {
			return op.Head
		}
		return assembly.ReplaceAllStringFunc(op.Head, func(quoted string) string {
			if version := lowestVersion(mlirtext.Unescape(quoted[len(`assembly = "`) : len(quoted)-1])); version != 0 {
				return withVersion(quoted, version)
			}
			return quoted
		})
	})
}

func withVersion(text string, version int) string {
	at := versionHeader.FindStringIndex(text)
	return fmt.Sprintf("%s.version %d.%d%s", text[:at[0]], version/10, version%10, text[at[1]:])
}

// lowestVersion returns 0 if no version below the text's own is known to do.
func lowestVersion(text string) int {
	emulator, err := emu.Open(emu.Options{})
	if err != nil {
		return 0
	}
	device, err := emulator.Open(0)
	if err != nil {
		return 0
	}
	defer device.Close()
	m, err := ptx.Load([]byte(text), 10*device.Info().Major+device.Info().Minor)
	if err != nil {
		return 0
	}
	for _, version := range versions {
		if version >= m.Version || version < largeParametersVersion && hasLargeParameters(text) {
			continue
		}
		if _, err := device.LoadModule([]byte(withVersion(text, version)), -1); err == nil {
			return version
		}
	}
	return 0
}

func hasLargeParameters(text string) bool {
	kernels, _ := ptx.KernelParams([]byte(text)) // The text has been parsed before.
	for _, params := range kernels {
		if slices.ContainsFunc(params, func(p driver.Param) bool { return p.Offset+p.Size > smallParameters }) {
			return true
		}
	}
	return false
}
