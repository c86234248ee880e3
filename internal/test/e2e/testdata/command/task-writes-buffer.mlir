// A task that its function does not await writes to a tensor's own buffer.

// UNSUPPORTED: mlir19
// RUN: MALLOC_PERTURB_=165 cuasync run -O 0 %s | FileCheck %s --match-full-lines
// CHECK: 3

!t = tensor<4xf32>
!m = memref<4xf32>
func.func private @fill(%t: !t, %x: f32) -> !async.token {
  %c0 = arith.constant 0 : index
  %m = bufferization.to_buffer %t : !t to !m
  %k = async.execute { memref.store %x, %m[%c0] : !m
    async.yield }
  return %k : !async.token
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %x = arith.constant 3.0 : f32
  %z = arith.constant 0.0 : f32
  %mine = memref.alloc() : !m
  memref.store %z, %mine[%c0] : !m
  %t = bufferization.to_tensor %mine restrict writable : !m to !t
  %k = call @fill(%t, %x) : (!t, f32) -> !async.token
  async.await %k : !async.token
  %p = memref.load %mine[%c0] : !m
  vector.print %p : f32
  memref.dealloc %mine : !m
  return
}
