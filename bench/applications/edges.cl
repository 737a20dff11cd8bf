// Three stages of an edge detector, in the style of vision libraries: byte images with a row step
// and an offset, mad24 for addresses, and borders that repeat the last pixel.
#define PIXEL(x, y) src[mad24(clamp(y, 0, rows - 1), step, clamp(x, 0, cols - 1) + offset)]
#define ORDER(a, b) { uchar least = min(a, b); b = max(a, b); a = least; }

__kernel void to_grey(__global const uchar *src, __global uchar *dst, int step, int offset,
                      int rows, int cols)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < cols && y < rows) {
        __global const uchar *bgr = src + mad24(y, 3 * cols, 3 * x);
        int sum = mad24(bgr[0], 1868, mad24(bgr[1], 9617, mul24(bgr[2], 4899)));
        dst[mad24(y, step, x + offset)] = (uchar)((sum + (1 << 13)) >> 14);
    }
}

__kernel void median(__global const uchar *src, __global uchar *dst, int step, int offset,
                     int rows, int cols)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= cols || y >= rows)
        return;
    uchar p[3][3];
    for (int r = 0; r < 3; r++) {
        for (int c = 0; c < 3; c++)
            p[r][c] = PIXEL(x + c - 1, y + r - 1);
        ORDER(p[r][0], p[r][1]) ORDER(p[r][1], p[r][2]) ORDER(p[r][0], p[r][1])
    }
    uchar low = max(max(p[0][0], p[1][0]), p[2][0]), high = min(min(p[0][2], p[1][2]), p[2][2]);
    ORDER(p[0][1], p[1][1])
    uchar middle = clamp(p[2][1], p[0][1], p[1][1]);
    ORDER(low, high)
    dst[mad24(y, step, x + offset)] = clamp(middle, low, high);
}

__kernel void sobel(__global const uchar *src, __global short2 *dst, int step, int offset,
                    int rows, int cols)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= cols || y >= rows)
        return;
    int falling = PIXEL(x + 1, y + 1) - PIXEL(x - 1, y - 1);
    int rising = PIXEL(x + 1, y - 1) - PIXEL(x - 1, y + 1);
    int dx = falling + rising + 2 * (PIXEL(x + 1, y) - PIXEL(x - 1, y));
    int dy = falling - rising + 2 * (PIXEL(x, y + 1) - PIXEL(x, y - 1));
    dst[mad24(y, cols, x)] = convert_short2_sat((int2)(dx, dy));
}
