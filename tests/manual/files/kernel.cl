kernel void greet() { if (get_global_id(0) == 0) printf("hello\n"); }
