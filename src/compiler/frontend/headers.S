#include "compiler/embed.inc"

embed tenon_opencl_c_base_h, TENON_OPENCL_C_BASE
embed tenon_prelude_h, TENON_PRELUDE
embed tenon_rare_builtins_h, TENON_RARE_BUILTINS
