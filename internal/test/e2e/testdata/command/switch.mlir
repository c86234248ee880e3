// A switch passes on tokens and values, a different set on each edge, and none is leaked.

// RUN: env CUASYNC_LEAKS=report cuasync run %s >%t 2>%t.leaks
// RUN: cat %t %t.leaks | FileCheck %s --match-full-lines
// CHECK: 10
// CHECK-NEXT: 22
// CHECK-NEXT: -1
// CHECK-NEXT: 13
// CHECK-NEXT: cuasync: leaked at exit:
// CHECK-NEXT: nothing

!number = !async.value<i32>

func.func @choose(%which: i32) {
  %first, %ten = async.execute -> !number {
    %x = arith.constant 10 : i32
    async.yield %x : i32
  }
  %second, %twenty = async.execute -> !number {
    %x = arith.constant 20 : i32
    async.yield %x : i32
  }
  // With both tasks done, the report at exit cannot find one still running.
  async.await %first : !async.token
  async.await %second : !async.token
  cf.switch %which : i32, [
    default: ^show(%ten : !number),
    2: ^add(%second, %twenty, %which : !async.token, !number, i32),
    7: ^none,
    3: ^add(%first, %ten, %which : !async.token, !number, i32)
  ]
^show(%v: !number):
  %x = async.await %v : !number
  vector.print %x : i32
  return
^add(%token: !async.token, %w: !number, %term: i32):
  async.await %token : !async.token
  %y = async.await %w : !number
  %sum = arith.addi %y, %term : i32
  vector.print %sum : i32
  return
^none:
  %none = arith.constant -1 : i32
  vector.print %none : i32
  return
}

func.func @main() {
  %c0 = arith.constant 0 : i32
  %c2 = arith.constant 2 : i32
  %c3 = arith.constant 3 : i32
  %c7 = arith.constant 7 : i32
  call @choose(%c0) : (i32) -> ()
  call @choose(%c2) : (i32) -> ()
  call @choose(%c7) : (i32) -> ()
  call @choose(%c3) : (i32) -> ()
  return
}
