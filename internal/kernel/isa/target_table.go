package isa

// archSpecific stands for sm_90a, which has all that sm_90 has.
const archSpecific = 91

// targetVersions holds the PTX version that introduced each target.
var targetVersions = map[int]int{
	50: 40, 52: 41, 53: 42, 60: 50, 61: 50, 62: 50, 70: 60, 72: 61, 75: 63,
	80: 70, 86: 71, 87: 74, 89: 78, 90: 78, archSpecific: 80,
}

const (
	f16Types     = "f16|f16x2"
	bf16Types    = "bf16|bf16x2"
	fp8Types     = "e4m3|e5m2"
	fp8Pairs     = "e4m3x2|e5m2x2"
	integerNames = "u8|u16|u32|u64|s8|s16|s32|s64"
)

// eightBitsOnAda came to sm_89 later than to sm_90.
var eightBitsOnAda = feature{"cvt " + fp8Pairs, 89, 81}

// features lists what came after sm_50 and PTX 4.0.
var features = []feature{
	// Modifiers that many instructions share.
	{"ld|st|atom|red|cvta|isspacep|mbarrier|ldmatrix|wmma shared::cta", 0, 78},
	{"* shared::cluster|cluster", 90, 78},
	{"* param::entry|param::func", 0, 83},
	{"* L2::cache_hint|L2::256B", 80, 74},
	{"* L2::64B|L2::128B", 75, 74},
	{"* L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate", 70, 74},
	{"* b128", 70, 83},
	{"* b128 sys", 70, 84},

	// Integers.
	{"fns", 0, 60},
	{"dp2a|dp4a", 61, 50},
	{"szext|bmsk", 70, 76},
	{"lop3", 50, 43},
	{"lop3 and|or", 70, 82},
	{"add|min|max u16x2|s16x2", 90, 80},
	{"min|max relu", 90, 80},
	{"add|sub|mad|addc|subc|madc cc u64|s64", 0, 43},

	// Floating point.
	{"add|sub|mul|fma|neg|abs|set|setp " + f16Types, 53, 42},
	{"neg " + f16Types, 53, 60},
	{"abs " + f16Types, 53, 65},
	{"set u16|s16|u32|s32>" + f16Types, 53, 65},
	{"tanh", 75, 70},
	{"ex2 " + f16Types, 75, 70},
	{"fma|neg|abs|min|max " + bf16Types, 80, 70},
	{"add|sub|mul|set|setp|ex2|tanh " + bf16Types, 90, 78},
	{"fma relu", 80, 70},
	{"fma oob", 90, 81},
	{"min|max NaN|" + f16Types, 80, 70},
	{"min|max xorsign", 86, 72},

	// Conversions.
	{"cvt pack", 72, 65},
	{"cvt pack u4|s4|u2|s2", 75, 65},
	{"cvt relu|f16x2|tf32|" + bf16Types, 80, 70},
	{"cvt f32>bf16", 80, 71},
	{"cvt bf16 f16|f64|" + integerNames, 90, 78},
	{"cvt bf16>bf16", 90, 78},
	{"cvt tf32 rn|rz", 90, 78},
	{"cvt " + fp8Pairs, 89, 78},
	{"cvt satfinite f16|f16x2|bf16|bf16x2|tf32>f32", 70, 81},

	// Memory.
	{"ld|st|atom|red relaxed|acquire|release|acq_rel|weak", 70, 60},
	{"ld|st mmio", 70, 82},
	{"cvta|isspacep param|param::entry", 70, 77},
	{"alloca|stacksave|stackrestore", 52, 73},
	{"applypriority|discard|createpolicy", 80, 74},
	{"prefetch L2::evict_last|L2::evict_normal", 80, 74},
	{"prefetch tensormap", 90, 80},
	{"atom|red cta|gpu|sys|f64", 60, 50},
	{"atom|red f16x2", 60, 62},
	{"atom|red f16|b16", 70, 63},
	{"atom|red " + bf16Types, 90, 78},
	{"atom|red v2|v4|v8", 90, 81},
	{"atom b128", 90, 83},
	{"fence", 70, 60},
	{"membar|fence proxy", 60, 75},
	{"membar|fence async|mbarrier_init", 90, 80},
	{"fence tensormap::generic", 90, 83},

	// Control and synchronization.
	{"brx|barrier", 0, 60},
	{"bar warp", 0, 60},
	{"bar|barrier cta", 0, 78},
	{"barrier cluster acquire|relaxed|release", 90, 80},
	{"shfl|vote sync", 0, 60},
	{"activemask", 0, 62},
	{"match", 70, 60},
	{"nanosleep", 70, 62},
	{"redux", 80, 70},
	{"griddepcontrol|mapa|getctarank", 90, 78},
	{"elect", 90, 80},
	{"setmaxnreg", archSpecific, 80},

	// Asynchronous copies.
	{"cp|mbarrier", 80, 70},
	{"cp bulk", 90, 80},
	{"cp bulk shared::cta>global", 90, 86},
	{"tensormap", 90, 83},
	{"tensormap replace", archSpecific, 83},
	{"st|red async", 90, 81},
	{"mbarrier parity", 80, 71},
	{"mbarrier try_wait", 90, 78},
	{"mbarrier expect_tx|complete_tx|cluster|shared::cluster", 90, 80},
	{"mbarrier relaxed !expect_tx !complete_tx", 90, 86},
	{"mbarrier acquire|release|cta", 80, 80},

	// Tensor cores.
	{"wmma", 70, 60},
	{"wmma m8n32k16|m32n8k16", 70, 61},
	{"wmma aligned", 70, 63},
	{"wmma s8|u8|s32", 72, 63},
	{"wmma m8n8k32|m8n8k128", 75, 63},
	{"wmma f64|bf16|m16n16k8", 80, 70},
	{"wmma|mma b1 and", 80, 71},
	{"mma", 70, 64},
	{"mma m16n8k8|m8n8k16|m8n8k32", 75, 65},
	{"mma m8n8k128", 75, 70},
	{"mma f64|bf16|tf32|m16n8k16|m16n8k32|m16n8k64|m16n8k128|m16n8k256", 80, 70},
	{"mma f64 m16n8k4|m16n8k8|m16n8k16", 90, 78},
	{"mma sp", 80, 71},
	{"mma sp::ordered_metadata", 80, 85},
	{"mma " + fp8Types, 89, 84},
	{"mma " + fp8Types + " f16|m16n8k16", 89, 87},
	{"ldmatrix", 75, 65},
	{"movmatrix", 75, 78},
	{"stmatrix", 90, 78},
	{"wgmma", archSpecific, 80},
	{"wgmma sp", archSpecific, 82},
	{"wgmma s8 u8", archSpecific, 84},

	// Special registers.
	{"%dynamic_smem_size|%total_smem_size", 0, 41},
	{"%clock_hi", 0, 50},
	{"%reserved_smem_offset_begin|%reserved_smem_offset_end|%reserved_smem_offset_cap|%reserved_smem_offset_0|%reserved_smem_offset_1", 80, 76},
	{"%is_explicit_cluster|%clusterid|%nclusterid|%cluster_ctaid|%cluster_nctaid|%cluster_ctarank|%cluster_nctarank", 90, 78},
	{"%current_graph_exec", 0, 80},
	{"%aggr_smem_size", 90, 81},

	// Directives.
	{".reqnctapercluster|.explicitcluster|.maxclusterrank", 90, 78},
}
