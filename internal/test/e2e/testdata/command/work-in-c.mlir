// A buffer lasts until the await of a call that hands it to work in C.

// UNSUPPORTED: mlir19
// RUN: MALLOC_PERTURB_=165 cuasync run -O 0 %s --link %S/work-in-c.c | FileCheck %s --match-full-lines
// CHECK: 3

!t = tensor<4xf32>
!m = memref<4xf32>
func.func private @start(!m, !async.token)
func.func private @finish() -> f32
func.func private @begin(%m: !m) -> !async.token {
  %t = async.runtime.create : !async.token
  call @start(%m, %t) : (!m, !async.token) -> ()
  return %t : !async.token
}
func.func private @f(%x: f32) {
  %t = tensor.splat %x : !t
  %m = bufferization.to_buffer %t : !t to !m
  %k = call @begin(%m) : (!m) -> !async.token
  %y = call @finish() : () -> f32
  async.await %k : !async.token
  vector.print %y : f32
  return
}
func.func @main() {
  %x = arith.constant 3.0 : f32
  call @f(%x) : (f32) -> ()
  return
}
