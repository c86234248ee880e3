// Loops that are mapped to blocks and threads become kernels, and their tensors are
// reachable: constants, arguments, results and those that a loop carries.

// RUN: cuasync lower %s | grep -c gpu.launch_func | FileCheck %s --check-prefix LAUNCHES
// RUN: CUASYNC_CHECKS=strict CUASYNC_LEAKS=report cuasync run %s 2>&1 | FileCheck %s --match-full-lines
// LAUNCHES: 2

// Each block fills its row with its number, and then its threads add the row of %x.
func.func @addRows(%x: tensor<?x5xf32>) -> tensor<?x5xf32> {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x5xf32>
  %empty = tensor.empty(%rows) : tensor<?x5xf32>
  %result = scf.forall (%i) in (%rows) shared_outs(%all = %empty) -> tensor<?x5xf32> {
    %k = arith.index_cast %i : index to i32
    %number = arith.sitofp %k : i32 to f32
    %slice = tensor.extract_slice %all[%i, 0] [1, 5] [1, 1] : tensor<?x5xf32> to tensor<1x5xf32>
    %filled = linalg.fill ins(%number : f32) outs(%slice : tensor<1x5xf32>) -> tensor<1x5xf32>
    %row = scf.forall (%j) in (5) shared_outs(%cells = %filled) -> tensor<1x5xf32> {
      %cell = tensor.extract_slice %cells[0, %j] [1, 1] [1, 1] : tensor<1x5xf32> to tensor<1x1xf32>
      %input = tensor.extract_slice %x[%i, %j] [1, 1] [1, 1] : tensor<?x5xf32> to tensor<1x1xf32>
      %sum = linalg.add ins(%cell, %input : tensor<1x1xf32>, tensor<1x1xf32>) outs(%cell : tensor<1x1xf32>) -> tensor<1x1xf32>
      scf.forall.in_parallel { tensor.parallel_insert_slice %sum into %cells[0, %j] [1, 1] [1, 1] : tensor<1x1xf32> into tensor<1x5xf32> }
    } {mapping = [#gpu.thread<y>]}
    scf.forall.in_parallel { tensor.parallel_insert_slice %row into %all[%i, 0] [1, 5] [1, 1] : tensor<1x5xf32> into tensor<?x5xf32> }
  } {mapping = [#gpu.block<x>]}
  return %result : tensor<?x5xf32>
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %pad = arith.constant 0.0 : f32
  %constant = arith.constant dense<[[1., 2., 3., 4., 5.], [1., 2., 3., 4., 5.], [1., 2., 3., 4., 5.]]> : tensor<3x5xf32>
  %first = tensor.cast %constant : tensor<3x5xf32> to tensor<?x5xf32>
  %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %first) -> tensor<?x5xf32> {
    %y = func.call @addRows(%x) : (tensor<?x5xf32>) -> tensor<?x5xf32>
    scf.yield %y : tensor<?x5xf32>
  }
  %rows = vector.transfer_read %last[%c0, %c0], %pad : tensor<?x5xf32>, vector<3x5xf32>
  // CHECK: ( ( 1, 2, 3, 4, 5 ), ( 4, 5, 6, 7, 8 ), ( 7, 8, 9, 10, 11 ) )
  vector.print %rows : vector<3x5xf32>

  // Bounds and steps, a linear mapping, and more iterations than a block has threads.
  %total = gpu.alloc host_shared () : memref<i64>
  %zero = arith.constant 0 : i64
  memref.store %zero, %total[] : memref<i64>
  scf.forall (%i, %j) = (10, 1) to (14, 1501) step (2, 1) {
    %product = arith.muli %i, %j : index
    %x = arith.index_cast %product : index to i64
    %old = memref.atomic_rmw addi %x, %total[] : (i64, memref<i64>) -> i64
  } {mapping = [#gpu.thread<linear_dim_1>, #gpu.thread<linear_dim_0>]}
  // (10 + 12) * 1500 * 1501 / 2
  // CHECK-NEXT: 24766500
  %sum = memref.load %total[] : memref<i64>
  vector.print %sum : i64
  gpu.dealloc %total : memref<i64>
  // CHECK-NEXT: cuasync: leaked at exit:
  // CHECK-NEXT: nothing
  return
}
