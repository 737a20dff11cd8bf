// RUN: --lower -cl-std=CL3.0
// Nothing is left of helpers, other kernels, variables in memory or generic pointers.
// CHECK-NOT: @unused
// CHECK-LABEL: define {{.*}} @first(
// CHECK-NOT: {{alloca|addrspace\(4\)|!tbaa|@scale}}
// CHECK: call float @llvm.fmuladd.f32
// CHECK-NEXT: store float {{.*}}, ptr addrspace(1)
// CHECK-NOT: {{^define|optnone|noinline}}
// CHECK: ModuleID
constant int unused[] = {1, 2};

__attribute__((noinline)) void scale(float* x, const float* by) { *x = *x * *by + 1; }

kernel void first(global float* x, float by) { scale(x, &by); }
kernel void second(global int* x) { *x = unused[*x]; }
