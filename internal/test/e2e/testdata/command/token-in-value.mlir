// A GPU token travels from one task to another in an async value.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: 7

func.func @main() {
  %c0 = arith.constant 0 : index
  %seven = arith.constant 7 : i32
  %host = memref.alloc() : memref<4xi32>
  %device = gpu.alloc () : memref<4xi32>
  %queued, %filled = async.execute -> !async.value<!gpu.async.token> {
    %stream = gpu.wait async
    %t = gpu.memset async [%stream] %device, %seven : memref<4xi32>, i32
    async.yield %t : !gpu.async.token
  }
  %copied = async.execute (%filled as %t: !async.value<!gpu.async.token>) {
    %stream = gpu.wait async [%t]
    %u = gpu.memcpy async [%stream] %host, %device : memref<4xi32>, memref<4xi32>
    gpu.wait [%u]
    async.yield
  }
  async.await %copied : !async.token
  %x = memref.load %host[%c0] : memref<4xi32>
  vector.print %x : i32
  return
}
