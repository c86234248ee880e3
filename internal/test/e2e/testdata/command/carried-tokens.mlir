// Loops, branches and selects pass on tokens and values, and none is leaked.

// RUN: env CUASYNC_LEAKS=report cuasync run %s >%t 2>%t.leaks
// RUN: cat %t %t.leaks | FileCheck %s --match-full-lines
// CHECK: 1024
// CHECK-NEXT: 55
// CHECK-NEXT: 1
// CHECK-NEXT: 2
// CHECK-NEXT: 2
// CHECK-NEXT: 1
// CHECK-NEXT: cuasync: leaked at exit:
// CHECK-NEXT: nothing

!number = !async.value<index>

async.func @number(%x: index) -> !number {
  async.return %x : index
}

func.func @show(%v: !number) {
  %x = async.await %v : !number
  vector.print %x : index
  return
}

func.func @choose(%first: i1, %a: !number, %b: !number) {
  %v = scf.if %first -> !number {
    scf.yield %a : !number
  } else {
    scf.yield %b : !number
  }
  func.call @show(%v) : (!number) -> ()
  %w = arith.select %first, %b, %a : !number
  func.call @show(%w) : (!number) -> ()
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c10 = arith.constant 10 : index

  // Each task doubles the cell after the one before it.
  %cell = memref.alloca() : memref<index>
  %start = async.execute {
    memref.store %c1, %cell[] : memref<index>
    async.yield
  }
  %last = scf.for %i = %c0 to %c10 step %c1 iter_args(%previous = %start) -> !async.token {
    %next = async.execute [%previous] {
      %x = memref.load %cell[] : memref<index>
      %y = arith.addi %x, %x : index
      memref.store %y, %cell[] : memref<index>
      async.yield
    }
    scf.yield %next : !async.token
  }
  async.await %last : !async.token
  %power = memref.load %cell[] : memref<index>
  vector.print %power : index

  // A task builds the Fibonacci numbers from values that move along.
  %zero = async.call @number(%c0) : (index) -> !number
  %one = async.call @number(%c1) : (index) -> !number
  %done, %fibonacci = async.execute -> !number {
    %pair:2 = scf.for %i = %c0 to %c10 step %c1 iter_args(%a = %zero, %b = %one) -> (!number, !number) {
      %t, %sum = async.execute (%a as %x: !number, %b as %y: !number) -> !number {
        %z = arith.addi %x, %y : index
        async.yield %z : index
      }
      scf.yield %b, %sum : !number, !number
    }
    %result = async.await %pair#0 : !number
    async.yield %result : index
  }
  func.call @show(%fibonacci) : (!number) -> ()

  %two = async.call @number(%c2) : (index) -> !number
  %true = arith.constant true
  %false = arith.constant false
  func.call @choose(%true, %one, %two) : (i1, !number, !number) -> ()
  func.call @choose(%false, %one, %two) : (i1, !number, !number) -> ()
  return
}
