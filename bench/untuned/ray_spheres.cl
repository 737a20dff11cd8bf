typedef struct {
    float3 centre;
    float radius;
    float albedo;
} Sphere;

typedef struct {
    float3 origin, direction;
} Ray;

static bool hits(const Ray *ray, __constant Sphere *sphere, float *distance)
{
    float3 to_centre = sphere->centre - ray->origin;
    float along = dot(to_centre, ray->direction);
    float room = sphere->radius * sphere->radius - dot(to_centre, to_centre) + along * along;
    if (room < 0.0f)
        return false;
    *distance = along - sqrt(room);
    return *distance > 0.01f;
}

// The brightness of the nearest sphere, unless another hides it from the sun.
__kernel void render(__constant Sphere *spheres, int count, __global float *image)
{
    const int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0);
    const float3 sun = (float3)(0.6f, 0.0f, -0.8f);
    Ray ray = {(float3)(0.0f), normalize((float3)(x - side / 2, y - side / 2, side))};

    int nearest = -1;
    float least = MAXFLOAT, distance;
    for (int i = 0; i < count; i++) {
        if (hits(&ray, &spheres[i], &distance) && distance < least) {
            least = distance;
            nearest = i;
        }
    }
    float light = 0.0f;
    if (nearest >= 0) {
        ray.origin = least * ray.direction;
        ray.direction = sun;
        light = fmax(dot(normalize(ray.origin - spheres[nearest].centre), sun), 0.0f);
        for (int i = 0; i < count && light > 0.0f; i++)
            if (hits(&ray, &spheres[i], &distance))
                light = 0.0f;
        light = spheres[nearest].albedo * (0.1f + light);
    }
    image[y * side + x] = light;
}
