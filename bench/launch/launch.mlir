// The launches that c/lowered.c times. Each has a function to itself, since a
// launch written directly in a loop grows the stack.
module attributes {gpu.container_module} {
gpu.module @kernels {
  gpu.func @k0() kernel { gpu.return }
  gpu.func @k4(%a0: !llvm.ptr, %a1: !llvm.ptr, %a2: i32, %a3: f32) kernel { gpu.return }
  gpu.func @k32(%a0: !llvm.ptr, %a1: !llvm.ptr, %a2: i32, %a3: f32,
                %a4: !llvm.ptr, %a5: !llvm.ptr, %a6: i32, %a7: f32,
                %a8: !llvm.ptr, %a9: !llvm.ptr, %a10: i32, %a11: f32,
                %a12: !llvm.ptr, %a13: !llvm.ptr, %a14: i32, %a15: f32,
                %a16: !llvm.ptr, %a17: !llvm.ptr, %a18: i32, %a19: f32,
                %a20: !llvm.ptr, %a21: !llvm.ptr, %a22: i32, %a23: f32,
                %a24: !llvm.ptr, %a25: !llvm.ptr, %a26: i32, %a27: f32,
                %a28: !llvm.ptr, %a29: !llvm.ptr, %a30: i32, %a31: f32) kernel { gpu.return }
}

func.func @queue0(%stream: !gpu.async.token, %p: !llvm.ptr, %n: i32, %x: f32) {
  %c1 = arith.constant 1 : index
  %queued = gpu.launch_func async [%stream] @kernels::@k0 blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
  return
}

func.func @queue4(%stream: !gpu.async.token, %p: !llvm.ptr, %n: i32, %x: f32) {
  %c1 = arith.constant 1 : index
  %queued = gpu.launch_func async [%stream] @kernels::@k4 blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%p : !llvm.ptr, %p : !llvm.ptr, %n : i32, %x : f32)
  return
}

func.func @queue32(%stream: !gpu.async.token, %p: !llvm.ptr, %n: i32, %x: f32) {
  %c1 = arith.constant 1 : index
  %queued = gpu.launch_func async [%stream] @kernels::@k32 blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%p : !llvm.ptr, %p : !llvm.ptr, %n : i32, %x : f32,
           %p : !llvm.ptr, %p : !llvm.ptr, %n : i32, %x : f32,
           %p : !llvm.ptr, %p : !llvm.ptr, %n : i32, %x : f32,
           %p : !llvm.ptr, %p : !llvm.ptr, %n : i32, %x : f32,
           %p : !llvm.ptr, %p : !llvm.ptr, %n : i32, %x : f32,
           %p : !llvm.ptr, %p : !llvm.ptr, %n : i32, %x : f32,
           %p : !llvm.ptr, %p : !llvm.ptr, %n : i32, %x : f32,
           %p : !llvm.ptr, %p : !llvm.ptr, %n : i32, %x : f32)
  return
}

func.func @launch_and_wait(%p: !llvm.ptr, %n: i32, %x: f32) {
  %c1 = arith.constant 1 : index
  gpu.launch_func @kernels::@k4 blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%p : !llvm.ptr, %p : !llvm.ptr, %n : i32, %x : f32)
  return
}

func.func @queue_hundred(%stream: !gpu.async.token, %p: !llvm.ptr, %n: i32, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  scf.for %i = %c0 to %c100 step %c1 {
    func.call @queue4(%stream, %p, %n, %x) : (!gpu.async.token, !llvm.ptr, i32, f32) -> ()
  }
  return
}

func.func private @cuasyncBeginCapture(!gpu.async.token)
func.func private @cuasyncEndCapture(!gpu.async.token) -> !llvm.ptr
func.func private @cuasyncLaunchGraph(!llvm.ptr, !gpu.async.token)

func.func @capture_hundred(%stream: !gpu.async.token, %p: !llvm.ptr, %n: i32, %x: f32) -> !llvm.ptr {
  call @cuasyncBeginCapture(%stream) : (!gpu.async.token) -> ()
  call @queue_hundred(%stream, %p, %n, %x) : (!gpu.async.token, !llvm.ptr, i32, f32) -> ()
  %graph = call @cuasyncEndCapture(%stream) : (!gpu.async.token) -> !llvm.ptr
  return %graph : !llvm.ptr
}

func.func @launch_graph(%graph: !llvm.ptr, %stream: !gpu.async.token) {
  call @cuasyncLaunchGraph(%graph, %stream) : (!llvm.ptr, !gpu.async.token) -> ()
  return
}

func.func private @serve()

func.func @main() {
  call @serve() : () -> ()
  return
}
}
