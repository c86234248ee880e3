package simt

// The state of the tensor family. Each is nil until an instruction needs it.
type (
	warpTensor    struct{}
	blockTensor   struct{}
	clusterTensor struct{}
)

// exit is called when the warp's last thread has exited.
func (*warpTensor) exit(*warp) {}

// exit is called when the block's last thread has exited.
func (*blockTensor) exit(*block) {}

// stuck is called when every thread of the cluster is blocked.
func (*clusterTensor) stuck(*cluster) (progressed bool) { return false }
