// Sparse tensors are freed wherever they go, and stay values. Each has 2 MiB, and each part
// prints a result and how many MiB are in use behind it.

// RUN: mkdir -p %t && cd %t
// RUN: MALLOC_PERTURB_=165 cuasync run -O 0 %s --link %S/heap.c | FileCheck %s --match-full-lines

#compressed = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>
!sparse = tensor<131072xf64, #compressed>
!dense = tensor<131072xf64>
#each = affine_map<(i) -> (i)>

func.func private @heap_mebibytes() -> i64

func.func private @report(%x: f64) {
  %used = call @heap_mebibytes() : () -> i64
  vector.print %x : f64 punctuation <comma>
  vector.print %used : i64
  return
}

func.func private @ones() -> !sparse {
  %dense = arith.constant dense<1.0> : !dense
  %x = sparse_tensor.convert %dense : !dense to !sparse
  return %x : !sparse
}

// MLIR takes sparse_tensor.lvl for a write, and would have callers copy the tensor.
func.func private @sample(%x: !sparse) -> f64 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %size = sparse_tensor.lvl %x, %c0 : !sparse
  %middle = arith.divui %size, %c2 : index
  %values = sparse_tensor.values %x : !sparse to memref<?xf64>
  %y = memref.load %values[%middle] : memref<?xf64>
  return %y : f64
}

func.func @doubled(%x: !sparse) -> !sparse {
  %y = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%x : !sparse) {
  ^bb0(%a: f64):
    %b = arith.addf %a, %a : f64
    linalg.yield %b : f64
  } -> !sparse
  return %y : !sparse
}

func.func private @sum(%x: !sparse, %y: !sparse) -> !sparse {
  %empty = tensor.empty() : !sparse
  %z = linalg.add ins(%x, %y : !sparse, !sparse) outs(%empty : !sparse) -> !sparse
  return %z : !sparse
}

// A callee changes a tensor that its caller still needs, and then one that it does not.
func.func private @callee() -> f64 {
  %x = call @ones() : () -> !sparse
  %twice = call @doubled(%x) : (!sparse) -> !sparse
  %four = call @doubled(%twice) : (!sparse) -> !sparse
  %five = call @sum(%x, %four) : (!sparse, !sparse) -> !sparse
  %y = call @sample(%five) : (!sparse) -> f64
  return %y : f64
}

// The old name is freed, as LLVM's own tests do behind a change in place.
func.func private @old_name() -> f64 {
  %x = call @ones() : () -> !sparse
  %twice = call @doubled(%x) : (!sparse) -> !sparse
  %y = call @sample(%twice) : (!sparse) -> f64
  bufferization.dealloc_tensor %x : !sparse
  return %y : f64
}

// The iterations add one and double in turn: 1, 2, 4, 5, 10, 11, 22.
func.func private @loop(%n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = call @ones() : () -> !sparse
  %last:2 = scf.while (%i = %c0, %t = %ones) : (index, !sparse) -> (index, !sparse) {
    %more = arith.cmpi ult, %i, %n : index
    scf.condition(%more) %i, %t : index, !sparse
  } do {
  ^bb0(%i: index, %t: !sparse):
    %odd = arith.index_cast %i : index to i1
    %u = scf.if %odd -> !sparse {
      %v = func.call @doubled(%t) : (!sparse) -> !sparse
      scf.yield %v : !sparse
    } else {
      %v = func.call @sum(%t, %ones) : (!sparse, !sparse) -> !sparse
      scf.yield %v : !sparse
    }
    %k = arith.addi %i, %c1 : index
    scf.yield %k, %u : index, !sparse
  }
  %y = call @sample(%last#1) : (!sparse) -> f64
  return %y : f64
}

// One branch passes on the tensor that the other reads, while it changes a second one.
func.func private @either(%first: i1) -> f64 {
  %x = call @ones() : () -> !sparse
  %other = call @ones() : () -> !sparse
  %chosen = scf.if %first -> !sparse {
    scf.yield %x : !sparse
  } else {
    %twice = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%other : !sparse) {
    ^bb0(%a: f64):
      %b = arith.addf %a, %a : f64
      linalg.yield %b : f64
    } -> !sparse
    %unused = func.call @sample(%x) : (!sparse) -> f64
    scf.yield %twice : !sparse
  }
  %y = call @sample(%chosen) : (!sparse) -> f64
  return %y : f64
}

// A copy in each iteration would take minutes.
func.func private @insert(%t: !sparse, %i: index, %wanted: i1) -> !sparse {
  %u = scf.if %wanted -> !sparse {
    %three = arith.constant 3.0 : f64
    %v = tensor.insert %three into %t[%i] : !sparse
    scf.yield %v : !sparse
  } else {
    scf.yield %t : !sparse
  }
  return %u : !sparse
}

func.func private @inserted(%wanted: i1) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 131072 : index
  %empty = tensor.empty() : !sparse
  %full = scf.for %i = %c0 to %n step %c1 iter_args(%t = %empty) -> !sparse {
    %u = func.call @insert(%t, %i, %wanted) : (!sparse, index, i1) -> !sparse
    scf.yield %u : !sparse
  }
  %x = sparse_tensor.load %full hasInserts : !sparse
  %y = call @sample(%x) : (!sparse) -> f64
  return %y : f64
}

func.func private @branches(%read: i1) -> f64 {
  %zero = arith.constant 0.0 : f64
  %x = call @ones() : () -> !sparse
  cf.cond_br %read, ^read, ^done(%zero : f64)
^read:
  %y = call @sample(%x) : (!sparse) -> f64
  cf.br ^done(%y : f64)
^done(%z: f64):
  return %z : f64
}

#rows = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
#columns = #sparse_tensor.encoding<{map = (i, j) -> (j : dense, i : compressed)}>
!rows = tensor<512x256xf64, #rows>
!columns = tensor<512x256xf64, #columns>
llvm.mlir.global internal constant @name("sparse-freed.tns\00")

// MLIR makes a tensor of its own to reshape, to read a file, and to add two orders of levels.
func.func private @temporaries(%n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %ones = call @ones() : () -> !sparse
  %matrix = tensor.expand_shape %ones [[0, 1]] output_shape [512, 256] : !sparse into !rows
  %name = llvm.mlir.addressof @name : !llvm.ptr
  sparse_tensor.out %matrix, %name : !rows, !llvm.ptr
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f64 {
    %read = sparse_tensor.new %name : !llvm.ptr to !columns
    %empty = tensor.empty() : !rows
    %both = linalg.add ins(%matrix, %read : !rows, !columns) outs(%empty : !rows) -> !rows
    %flat = tensor.collapse_shape %both [[0, 1]] : !rows into !sparse
    %y = func.call @sample(%flat) : (!sparse) -> f64
    %next = arith.addf %sum, %y : f64
    scf.yield %next : f64
  }
  return %total : f64
}

// The memref outlives the function, so the tensor is the program's, and stays.
func.func private @values() -> memref<?xf64> {
  %x = call @ones() : () -> !sparse
  %values = sparse_tensor.values %x : !sparse to memref<?xf64>
  return %values : memref<?xf64>
}

func.func @main() {
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %yes = arith.constant true
  %no = arith.constant false
  // CHECK: 5, 0
  %a = call @callee() : () -> f64
  call @report(%a) : (f64) -> ()
  // CHECK-NEXT: 2, 0
  %b = call @old_name() : () -> f64
  call @report(%b) : (f64) -> ()
  // CHECK-NEXT: 22, 0
  %c = call @loop(%c6) : (index) -> f64
  call @report(%c) : (f64) -> ()
  // CHECK-NEXT: 2, 0
  %either = call @either(%no) : (i1) -> f64
  call @report(%either) : (f64) -> ()
  // CHECK-NEXT: 3, 0
  %d = call @inserted(%yes) : (i1) -> f64
  call @report(%d) : (f64) -> ()
  // CHECK-NEXT: 1, 0
  %e = call @branches(%no) : (i1) -> f64
  %f = call @branches(%yes) : (i1) -> f64
  call @report(%f) : (f64) -> ()
  // CHECK-NEXT: 4, 0
  %g = call @temporaries(%c2) : (index) -> f64
  call @report(%g) : (f64) -> ()
  // CHECK-NEXT: 1
  %values = call @values() : () -> memref<?xf64>
  %h = memref.load %values[%c6] : memref<?xf64>
  vector.print %h : f64
  return
}
