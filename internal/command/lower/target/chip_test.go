package target

import (
	"testing"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// The chips are those in the PTX specification's target notes.
func TestOldestChip(t *testing.T) {
	for op, want := range map[string]string{
		`"gpu.barrier"()`:                                             "sm_75",
		`"gpu.printf"() <{format = "wgmma"}>`:                         "sm_75",
		`"func.call"() <{callee = @bf16_mbarrier}>`:                   "sm_75",
		`"gpu.subgroup_mma_compute"() : !gpu.mma_matrix<16x16xf16>`:   "sm_75",
		`"gpu.subgroup_mma_compute"() : !gpu.mma_matrix<8x4xf64>`:     "sm_80",
		`"nvgpu.mma.sync"()`:                                          "sm_80",
		`"nvgpu.device_async_copy"()`:                                 "sm_80",
		`"arith.addf"() : (bf16, bf16) -> bf16`:                       "sm_80",
		`"gpu.cluster_id"()`:                                          "sm_90",
		`"nvgpu.tma.async.load"()`:                                    "sm_90",
		`"llvm.inline_asm"() <{asm_string = "elect.sync _|$0, -1;"}>`: "sm_90",
		`"nvgpu.warpgroup.mma"()`:                                     "sm_90a",
	} {
		if got := OldestChip(mlirtext.Parse("\"gpu.module\"() ({\n" + op + "\n})")); got != want {
			t.Errorf("%s: got %s, want %s", op, got, want)
		}
	}
}
