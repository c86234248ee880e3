// An alloca that outlives its iteration neither grows the stack nor stays on the heap.
// Each loop would need over 50 MiB, and prints a result and how many MiB are in use behind it.

// RUN: MALLOC_PERTURB_=165 cuasync run %s --link %S/heap.c | FileCheck %s --match-full-lines

!page = memref<8192xindex>

func.func private @heap_mebibytes() -> i64

func.func private @report(%x: index) {
  %used = call @heap_mebibytes() : () -> i64
  vector.print %x : index punctuation <comma>
  vector.print %used : i64
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000 : index

  // Each iteration reads the page of the one before, after it has written its own.
  %first = memref.alloca() : !page
  memref.store %c0, %first[%c0] : !page
  %last:2 = scf.while (%i = %c0, %before = %first) : (index, !page) -> (index, !page) {
    %more = arith.cmpi ult, %i, %n : index
    scf.condition(%more) %i, %before : index, !page
  } do {
  ^bb0(%i: index, %before: !page):
    %page = memref.alloca() : !page
    %next = arith.addi %i, %c1 : index
    memref.store %next, %page[%next] : !page
    memref.store %n, %page[%i] : !page
    %old = memref.load %before[%i] : !page
    %counted = arith.addi %old, %c1 : index
    scf.yield %counted, %page : index, !page
  }
  // CHECK: 1000, 0
  call @report(%last#0) : (index) -> ()

  // A chain of tasks, each of which reads its page after the iteration has ended.
  %sum = memref.alloca() : memref<index>
  memref.store %c0, %sum[] : memref<index>
  %gate = async.runtime.create : !async.token
  %done = scf.for %i = %c0 to %n step %c1 iter_args(%before = %gate) -> !async.token {
    %page = memref.alloca() : !page
    memref.store %i, %page[%c0] : !page
    %task = async.execute [%before] {
      %x = memref.load %page[%c0] : !page
      %old = memref.load %sum[] : memref<index>
      %new = arith.addi %old, %x : index
      memref.store %new, %sum[] : memref<index>
      async.yield
    }
    scf.yield %task : !async.token
  }
  async.runtime.set_available %gate : !async.token
  async.await %done : !async.token
  // CHECK-NEXT: 499500, 0
  %total = memref.load %sum[] : memref<index>
  call @report(%total) : (index) -> ()
  return
}
