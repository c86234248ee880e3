// Synchronous operations beside managed memory, a hand-written fork and a join with no gpu.wait.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: 12

module attributes {gpu.container_module} {
gpu.module @kernels {
  gpu.func @add(%from: memref<4xi32>, %to: memref<4xi32>) kernel {
    %i = gpu.thread_id x
    %x = memref.load %from[%i] : memref<4xi32>
    %old = memref.atomic_rmw addi %x, %to[%i] : (i32, memref<4xi32>) -> i32
    gpu.return
  }
}

func.func @main() {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %two = arith.constant 2 : i32
  %five = arith.constant 5 : i32
  %shared = gpu.alloc host_shared () : memref<4xi32>
  %a = gpu.alloc () : memref<4xi32>
  %b, %allocated = gpu.alloc async () : memref<4xi32>
  gpu.memset %a, %five : memref<4xi32>, i32
  %filled = gpu.memset async [%allocated] %b, %two : memref<4xi32>, i32
  %fork = gpu.wait async [%filled]
  %left = gpu.launch_func async [%filled] @kernels::@add blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
      args(%a : memref<4xi32>, %b : memref<4xi32>)
  %right = gpu.launch_func async [%fork] @kernels::@add blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
      args(%a : memref<4xi32>, %b : memref<4xi32>)
  gpu.memcpy [%left, %right] %shared, %b : memref<4xi32>, memref<4xi32>
  %x = memref.load %shared[%c1] : memref<4xi32>
  vector.print %x : i32
  gpu.dealloc %a : memref<4xi32>
  gpu.dealloc %b : memref<4xi32>
  gpu.dealloc %shared : memref<4xi32>
  return
}
}
