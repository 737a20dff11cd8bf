uint bump(uint* pointer) {
  return to_local(pointer) ? atomic_inc((local uint*)pointer) * 0 + 7 : ++*pointer;
}

kernel void generic_pointers(global uint* out, global const uint* in, uint n) {
  local uint shared[64];
  size_t id = get_global_id(0);
  uint own[4] = {n, 1, 2, 3};
  shared[get_local_id(0)] = id;
  uint* places[4] = {out + id, shared + get_local_id(0), own + in[id] % 4, 0};
  uint* place = places[in[id + 1] % 4];
  uint seen = place != 0 ? bump(place) : 9;
  out[id] += seen + shared[get_local_id(0)] + own[n % 4];
}

constant char first[] = "binding", second[] = "table";
constant char* constant words[] = {first, second + 1};
constant struct {
  short factor;
  ulong term;
} table[3] = {{-3, 1UL << 40}, {5, 7}, {0, ~0UL}};

kernel void constants(global uint* out, global const uint* in, uint n) {
  uint x = in[get_global_id(0)];
  out[get_global_id(0)] = words[x & 1][x >> 4 & 3] * table[x % 3].factor + (table[n % 3].term >> 20);
}

typedef struct __attribute__((packed)) {
  char tag;
  long number;
  short3 steps;
} Packed;

kernel void odd_sizes(global uint* out, global const uint* in, uint n) {
  size_t id = get_global_id(0);
  Packed copy = ((global const Packed*)in)[id];
  uchar3 bytes = vload3(id, (global const uchar*)in + 1);
  uint3 words = vload3(n, in + 1);
  uint8 many = vload8(id, in);
  vstore3(bytes.zxy + (uchar)copy.tag, id, (global uchar*)(out + 128));
  out[id] = (copy.number >> 17) + copy.steps.z + words.x - words.z + many[in[id] % 8] +
            tenon_byte_size(in);
}

kernel void atomics(global uint* out, global const uint* in, uint n) {
  local int least;
  local atomic_uint total;
  uint x = in[get_global_id(0)];
  if (get_local_id(0) == 0)
    least = INT_MAX, atomic_init(&total, 0);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_min(&least, x);
  atomic_fetch_sub(&total, x);
  uint old = atomic_load((global atomic_uint*)out + 1);
  while (!atomic_compare_exchange_weak((global atomic_uint*)out + 1, &old, old + x))
    ;
  atomic_max(out + 2, x);
  atomic_dec(out + 3);
  __sync_fetch_and_add((global ushort*)(out + 200) + x % 3, (ushort)x);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[4 + get_global_id(0)] = least ^ atomic_load(&total);
}
