#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// One step of a polynomial smoother: the matrix is in ELLPACK form, padded with column -1.
__kernel void smooth(__global const double *values, __global const int *columns, const ulong width,
                     __global const double *right, __global const double *x,
                     __global double *direction, __global double *next, const ulong rows,
                     const double keep, const double gain)
{
    const size_t row = get_group_id(0) * get_local_size(0) + get_local_id(0);
    if (row >= rows)
        return;
    double residual = right[row];
    for (size_t k = 0; k < width; ++k) {
        const int column = columns[k * rows + row];
        if (column >= 0)
            residual -= values[k * rows + row] * x[column];
    }
    direction[row] = keep * direction[row] + gain * residual;
    next[row] = x[row] + direction[row];
}
