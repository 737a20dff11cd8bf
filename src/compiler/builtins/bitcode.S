#include "compiler/embed.inc"

embed tenon_builtins_bitcode, TENON_BUILTINS_BITCODE
