package kerneltest

import "github.com/cuasync/cuasync/internal/kernel/simt"

// TensorPTX wraps a body in a kernel of four pointers, %p0 to %p3.
func TensorPTX(body string) string {
	return `.version 8.7
.target sm_90a
.address_size 64
.extern .shared .align 1024 .b8 smem[];
.visible .entry k(.param .u64 p0, .param .u64 p1, .param .u64 p2, .param .u64 p3) {
	.shared .align 8 .b64 bar[2];
	.reg .b64 %p<4>, %x<4>, %wa<8>, %wb<8>, %wc<8>, %wd<8>;
	.reg .b32 %t, %rank, %s, %r<8>, %a<8>, %b<8>, %c<128>, %d<8>, %e<1>;
	.reg .pred %leader, %q;
	ld.param.u64 %p0, [p0]; ld.param.u64 %p1, [p1]; ld.param.u64 %p2, [p2]; ld.param.u64 %p3, [p3];
	mov.u32 %t, %tid.x; mov.u32 %rank, %cluster_ctarank; mov.u32 %s, smem; setp.eq.u32 %leader, %t, 0;
` + body + "\n}\n"
}

// RunTensor launches one block, or one cluster, with 64 KiB of shared memory.
func (g *GPU) RunTensor(l simt.Launch, body string, pointers ...uint64) error {
	g.T.Helper()
	l.Grid, l.SharedBytes = Along(max(1, int(l.Cluster.X))), 64<<10
	var p [4]uint64
	copy(p[:], pointers)
	return g.Launch(g.Kernel(TensorPTX(body), "k"), l, p[0], p[1], p[2], p[3])
}

// MustRunTensor is [GPU.RunTensor] for one block, and fails the test on an error.
func (g *GPU) MustRunTensor(threads int, body string, pointers ...uint64) {
	g.T.Helper()
	if err := g.RunTensor(simt.Launch{Block: Along(threads)}, body, pointers...); err != nil {
		g.T.Fatal(err)
	}
}
