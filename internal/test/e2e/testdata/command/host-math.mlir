// Host arithmetic that has no LLVM instruction.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: 0.842701
// CHECK-NEXT: 1.25992
// CHECK-NEXT: 81
// CHECK-NEXT: 2
// CHECK-NEXT: 2.23607

func.func @main() {
  %one = arith.constant 1.0 : f32
  %two = arith.constant 2.0 : f32
  %three = arith.constant 3 : i32
  %four = arith.constant 4 : i32
  call @show(%one, %two, %three, %four) : (f32, f32, i32, i32) -> ()
  return
}

func.func @show(%one: f32, %two: f32, %three: i32, %four: i32) {
  %erf = math.erf %one : f32
  vector.print %erf : f32
  %root = math.cbrt %two : f32
  vector.print %root : f32
  %power = math.ipowi %three, %four : i32
  vector.print %power : i32
  %quotient = arith.ceildivsi %four, %three : i32
  vector.print %quotient : i32
  %z = complex.create %one, %two : complex<f32>
  %length = complex.abs %z : complex<f32>
  vector.print %length : f32
  return
}
