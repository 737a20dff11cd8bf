// RUN: --lower=bounds
// The limit is loaded at the entry; a check is one comparison and a weighted branch.
// CHECK-LABEL: @in_loop(
// CHECK: load i64, {{.*}} !invariant.load
// CHECK: phi
// CHECK-NOT: !invariant.load
// CHECK: [[FITS:%.*]] = icmp ult i64
// CHECK-NEXT: br i1 [[FITS]], {{.*}} !prof
// CHECK: call {{.*}} @tenon.support.report_access(
kernel void in_loop(global float* x, int n) {
  for (int i = 0; i < n; ++i)
    x[i] = 0;
}

// What is provably inside is not checked, and becomes registers.
// CHECK-LABEL: @provable(
// CHECK-NOT: {{alloca|report_access}}
// CHECK: ret void
kernel void provable(int n) {
  local int shared[2];
  int own[2] = {n, n + 1};
  shared[1] = own[1];
}
