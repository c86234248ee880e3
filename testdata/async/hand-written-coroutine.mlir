// A coroutine written in async.coro and async.runtime operations. It suspends
// three times: to move to a worker, for a value, and after completing a token of
// its own, for a gate that main opens only once it has seen that token.

// RUN: mlir-opt %s -convert-async-to-llvm -convert-vector-to-llvm -convert-to-llvm \
// RUN:   -reconcile-unrealized-casts \
// RUN: | mlir-runner -O0 -e main -entry-point-result=void \
// RUN:   -shared-libs=%mlir_async_runtime,%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

// CHECK: 21
// CHECK-NEXT: 42
// CHECK-NEXT: 0

func.func @twice(%input: !async.value<i32>, %seen: !async.token, %gate: !async.token) -> !async.value<i32>
    attributes {passthrough = ["presplitcoroutine"]} {
  %result = async.runtime.create : !async.value<i32>
  %id = async.coro.id
  %frame = async.coro.begin %id
  %at_start = async.coro.save %frame
  async.runtime.resume %frame
  async.coro.suspend %at_start, ^suspend, ^on_worker, ^cleanup
^on_worker:
  %at_input = async.coro.save %frame
  async.runtime.await_and_resume %input, %frame : !async.value<i32>
  async.coro.suspend %at_input, ^suspend, ^has_input, ^cleanup
^has_input:
  %x = async.runtime.load %input : !async.value<i32>
  vector.print %x : i32
  async.runtime.set_available %seen : !async.token
  %at_gate = async.coro.save %frame
  async.runtime.await_and_resume %gate, %frame : !async.token
  async.coro.suspend %at_gate, ^suspend, ^finish, ^cleanup
^finish:
  %y = arith.addi %x, %x : i32
  async.runtime.store %y, %result : !async.value<i32>
  async.runtime.set_available %result : !async.value<i32>
  cf.br ^cleanup
^cleanup:
  async.coro.free %id, %frame
  cf.br ^suspend
^suspend:
  async.coro.end %frame
  return %result : !async.value<i32>
}

func.func @main() {
  %input = async.runtime.create : !async.value<i32>
  %seen = async.runtime.create : !async.token
  %gate = async.runtime.create : !async.token
  %result = call @twice(%input, %seen, %gate) : (!async.value<i32>, !async.token, !async.token) -> !async.value<i32>

  %x = arith.constant 21 : i32
  async.runtime.store %x, %input : !async.value<i32>
  async.runtime.set_available %input : !async.value<i32>
  async.runtime.await %seen : !async.token
  async.runtime.set_available %gate : !async.token

  async.runtime.await %result : !async.value<i32>
  %y = async.runtime.load %result : !async.value<i32>
  vector.print %y : i32
  %failed = async.runtime.is_error %result : !async.value<i32>
  vector.print %failed : i1

  async.runtime.drop_ref %input {count = 1 : i64} : !async.value<i32>
  async.runtime.drop_ref %seen {count = 1 : i64} : !async.token
  async.runtime.drop_ref %gate {count = 1 : i64} : !async.token
  async.runtime.drop_ref %result {count = 1 : i64} : !async.value<i32>
  return
}
