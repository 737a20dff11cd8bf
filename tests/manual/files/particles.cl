typedef struct { float mass; float3 position; int id; } Particle;

kernel void step(Particle wind, global Particle *all, local float *tile)
{
    tile[get_local_id(0)] = all[get_global_id(0)].mass;
    printf("%lu particles at %.1v3hlf\n", tenon_dim_x(all), wind.position);
}
