// A Mandelbulb, ray-marched with soft shadows. Every pixel takes a different number of steps.
//
//   tenon run examples/demo.cl --global 1600,1000 --save pixels=demo.png

#define BOUND 1.25f // The radius of a sphere that holds it.

// A lower bound of the distance to the surface. `trap` gets how near the orbit came to each axis.
static float distance_to_bulb(float3 point, float3 *trap)
{
    float3 z = point;
    float square = dot(z, z), slope = 1.0f;
    *trap = (float3)(fabs(z.x), fabs(z.y), square);
    for (int round = 0; round < 5 && square < 256.0f; round++) {
        float length = sqrt(square);
        slope = 8.0f * square * square * square * length * slope + 1.0f;

        // The eighth power: both angles are doubled three times, as complex numbers.
        float flat = sqrt(z.x * z.x + z.z * z.z) + 1e-12f;
        float2 around = (float2)(z.z, z.x) / flat, up = (float2)(z.y, flat);
        for (int i = 0; i < 3; i++) {
            around = (float2)(around.x * around.x - around.y * around.y, 2.0f * around.x * around.y);
            up = (float2)(up.x * up.x - up.y * up.y, 2.0f * up.x * up.y);
        }
        z = point + (float3)(up.y * around.y, up.x, up.y * around.x);
        square = dot(z, z);
        *trap = fmin(*trap, (float3)(fabs(z.x), fabs(z.y), square));
    }
    return 0.25f * log(square) * sqrt(square) / slope;
}

static float3 normal_at(float3 point, float step)
{
    float3 sum = 0.0f, trap;
    for (int i = 0; i < 4; i++) {
        float3 corner = (float3)(i & 1, i >> 1, (i ^ i >> 1 ^ 1) & 1) * 2.0f - 1.0f;
        sum += corner * distance_to_bulb(point + step * corner, &trap);
    }
    return normalize(sum);
}

static float sunlight(float3 point, float3 sun)
{
    float light = 1.0f, along = 0.004f;
    float3 trap;
    for (int i = 0; i < 48 && light > 0.01f && along < 2.0f; i++) {
        float clear = distance_to_bulb(point + along * sun, &trap);
        light = fmin(light, 14.0f * clear / along);
        along += clamp(clear, 0.006f, 0.2f);
    }
    return fmax(light, 0.0f);
}

static float3 shade(float3 point, float3 ray, float3 trap, float blur)
{
    const float3 sun = normalize((float3)(-0.35f, 0.75f, 0.75f));
    float3 normal = normal_at(point, blur);
    float openness = clamp(1.15f * trap.z, 0.0f, 1.0f);
    openness *= openness * openness;

    float3 paint = mix((float3)(0.02f, 0.22f, 0.30f), (float3)(0.90f, 0.36f, 0.08f),
                       smoothstep(0.0f, 0.45f, trap.y));
    paint = mix(paint, (float3)(0.95f, 0.85f, 0.62f), 0.75f * smoothstep(0.6f, 1.05f, trap.z));

    float direct = fmax(dot(normal, sun), 0.0f) * sunlight(point + blur * normal, sun);
    float gleam = pown(fmax(dot(normal, normalize(sun - ray)), 0.0f), 32) * direct;
    float rim = pown(clamp(1.0f + dot(normal, ray), 0.0f, 1.0f), 3);
    float3 light = (float3)(2.0f, 1.6f, 1.15f) * direct +
                   (float3)(0.16f, 0.26f, 0.46f) * (1.0f + 0.6f * normal.y) * openness;
    return paint * light + 0.8f * gleam + (float3)(0.10f, 0.35f, 0.55f) * rim * openness;
}

static float3 trace(float2 screen, float pixel_size)
{
    const float3 eye = (float3)(1.55f, 1.45f, 2.25f);
    const float3 ahead = normalize(-eye), right = normalize(cross(ahead, (float3)(0, 1, 0)));
    float3 ray = normalize(screen.x * right + screen.y * cross(right, ahead) + 2.35f * ahead);
    float3 sky = mix((float3)(0.030f, 0.075f, 0.130f), (float3)(0.002f, 0.004f, 0.012f),
                     smoothstep(0.3f, 1.9f, length(screen)));

    float nearest = -dot(eye, ray);
    float half_chord = sqrt(fmax(nearest * nearest - dot(eye, eye) + BOUND * BOUND, 0.0f));
    float along = nearest - half_chord, blur = 0.0f;
    float3 trap;
    for (int i = 0; i < 160; i++) {
        if (along >= nearest + half_chord)
            return sky;
        float clear = distance_to_bulb(eye + along * ray, &trap);
        blur = 0.25f * pixel_size * along;
        if (clear < blur)
            break;
        along += clear;
    }
    return shade(eye + along * ray, ray, trap, blur);
}

kernel void mandelbulb(global uchar4 *pixels)
{
    int x = get_global_id(0), y = get_global_id(1);
    int width = get_global_size(0), height = get_global_size(1);
    float pixel_size = 2.0f / height;

    float3 colour = 0.0f;
    for (int sample = 0; sample < 2; sample++) {
        float2 place = (float2)(x - 0.5f * width, 0.5f * height - y) + 0.5f * sample;
        colour += 0.5f * trace(place * pixel_size, pixel_size);
    }
    colour = sqrt(colour / (1.0f + 0.35f * colour));
    pixels[y * width + x] = (uchar4)(convert_uchar3_sat(255.0f * colour), 255);
}
