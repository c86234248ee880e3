package launch

import (
	"os"
	"regexp"
	"runtime"
)

var modelName = regexp.MustCompile(`(?m)^model name\s*: (.+)$`)

// CPU names the processor, or only its architecture where Linux gives no name.
func CPU() string {
	text, _ := os.ReadFile("/proc/cpuinfo")
	if match := modelName.FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return runtime.GOARCH
}
