// A kernel that is already PTX, in a task whose references the program counts itself.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: 7

module attributes {gpu.container_module} {

gpu.binary @ready [#gpu.object<#nvvm.target, properties = {O = 2 : i32}, assembly =
  ".version 7.0\0A.target sm_75\0A.address_size 64\0A.entry seven(.param .u64 base, .param .u64 data, .param .u64 offset) { .reg .u64 %a; ld.param.u64 %a, [data]; st.u32 [%a], 7; ret; }\0A\00">]

func.func @main() {
  %c1 = arith.constant 1 : index
  %cell = gpu.alloc host_shared () : memref<i32>
  %done = async.execute {
    gpu.launch_func @ready::@seven blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%cell : memref<i32>)
    async.yield
  }
  async.runtime.add_ref %done {count = 1} : !async.token
  async.await %done : !async.token
  async.runtime.drop_ref %done {count = 2} : !async.token
  %x = memref.load %cell[] : memref<i32>
  vector.print %x : i32
  return
}

}
