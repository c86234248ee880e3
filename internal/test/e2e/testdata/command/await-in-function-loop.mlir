// An async function awaits and asserts inside a loop.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: 10

async.func @echo(%x: index) -> !async.value<index> {
  async.return %x : index
}

async.func @sum(%n: index) -> !async.value<index> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c0) -> index {
    %v = async.call @echo(%i) : (index) -> !async.value<index>
    %x = async.await %v : !async.value<index>
    %same = arith.cmpi eq, %x, %i : index
    cf.assert %same, "echo"
    %next = arith.addi %s, %x : index
    scf.yield %next : index
  }
  async.return %sum : index
}

func.func @main() {
  %n = arith.constant 5 : index
  %v = async.call @sum(%n) : (index) -> !async.value<index>
  %x = async.await %v : !async.value<index>
  vector.print %x : index
  return
}
