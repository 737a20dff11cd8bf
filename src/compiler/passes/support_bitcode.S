#include "compiler/embed.inc"

embed tenon_device_support, TENON_DEVICE_SUPPORT
