// RUN: --lower
int divide(int n, int d) { return n / d; }

// The guard folds away for a constant, even one that arrives through a call.
// CHECK-LABEL: @by_constant(
// CHECK-NOT: select
// CHECK: sdiv i32 %{{.*}}, 7
kernel void by_constant(global int* x) { *x = divide(*x, 7); }

// Only the divisor changes.
// CHECK-LABEL: @by_argument(
// CHECK: icmp eq i32 %d, 0
// CHECK: icmp eq i32 [[DIVIDEND:%.*]], -2147483648
// CHECK: [[SAFE:%.*]] = select i1 %{{.*}}, i32 1, i32 %d
// CHECK: sdiv i32 [[DIVIDEND]], [[SAFE]]
kernel void by_argument(global int* x, int d) { *x = divide(*x, d); }
