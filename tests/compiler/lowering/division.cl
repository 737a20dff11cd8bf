// RUN: --lower
int divide(int n, int d) { return n / d; }

// The guard folds away for a constant, even one that arrives through a call.
// CHECK-LABEL: @by_constant(
// CHECK-NOT: select
// CHECK: sdiv i32 %{{.*}}, 7
kernel void by_constant(global int* x) { *x = divide(*x, 7); }

// The new divisor depends on the old one alone.
// CHECK-LABEL: @by_argument(
// CHECK: [[NEXT:%.*]] = add i32 %d, 1
// CHECK-NEXT: [[TRAPS:%.*]] = icmp ule i32 [[NEXT]], 1
// CHECK-NEXT: [[SAFE:%.*]] = select i1 [[TRAPS]], i32 1, i32 %d
// CHECK: sdiv i32 %{{.*}}, [[SAFE]]
kernel void by_argument(global int* x, int d) { *x = divide(*x, d); }
