package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/cuasync/cuasync/bench/internal/child"
	"github.com/cuasync/cuasync/bench/internal/launch"
)

// facts describe the machine and the run, as rows of a table.
func (k *kit) facts(ctx context.Context) [][]string {
	rows := [][]string{{"Fact", "Value"}, {"Device", k.rig.Device.String()}}
	if k.rig.Device.IsGPU() {
		rows = append(rows, k.driverFacts(ctx)...)
	}
	for _, setting := range os.Environ() {
		if name, value, _ := strings.Cut(setting, "="); changesTimings(name) {
			rows = append(rows, []string{name, value})
		}
	}
	return append(rows,
		[]string{"CPU", fmt.Sprintf("%s, %d cores usable", launch.CPU(), runtime.GOMAXPROCS(0))},
		[]string{"Linux", firstLine("/proc/sys/kernel/osrelease")},
		[]string{"cuasync", build()},
		[]string{"Command", strings.Join(append([]string{"run"}, os.Args[1:]...), " ")},
		[]string{"Started", time.Now().UTC().Format(time.DateTime + " UTC")})
}

func changesTimings(variable string) bool {
	switch variable {
	case "CUDA_VISIBLE_DEVICES", "CUDA_MODULE_LOADING", "CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_CACHE_DISABLE", "GOMAXPROCS", "GOGC":
		return true
	}
	return false
}

// driverFacts has two sources, since a container may lack either.
func (k *kit) driverFacts(ctx context.Context) [][]string {
	rows := [][]string{{"Driver", firstLine("/proc/driver/nvidia/version")}}
	ctx, cancel := context.WithTimeout(ctx, k.patience)
	defer cancel()
	const fields = "name,driver_version,persistence_mode,compute_mode,utilization.gpu"
	if output, err := child.Run(ctx, exec.Command("nvidia-smi", "--format=csv,noheader", "--query-gpu="+fields)); err == nil {
		for line := range strings.Lines(output) {
			rows = append(rows, []string{"nvidia-smi: " + strings.ReplaceAll(fields, ",", ", "), line})
		}
	}
	return rows
}

func firstLine(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return "unknown"
	}
	line, _, _ := strings.Cut(string(text), "\n")
	return line
}

// version is set by the Makefile.
var version = "devel"

func build() string {
	info, _ := debug.ReadBuildInfo()
	return fmt.Sprintf("%s, module %s, %s", version, info.Main.Version, info.GoVersion)
}
