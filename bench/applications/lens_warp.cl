__constant sampler_t SMOOTH = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

// Takes a lens's barrel distortion out of a photograph.
__kernel void straighten(read_only image2d_t photo, __global uchar4 *out, float strength)
{
    const int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    const int2 size = get_image_dim(photo);
    if (pixel.x >= size.x || pixel.y >= size.y)
        return;
    const float2 from_centre = (convert_float2(pixel) + 0.5f) / convert_float2(size) - 0.5f;
    const float2 source = 0.5f + from_centre * (1.0f + strength * dot(from_centre, from_centre));
    out[pixel.y * size.x + pixel.x] = convert_uchar4_sat_rte(255.0f * read_imagef(photo, SMOOTH, source));
}
