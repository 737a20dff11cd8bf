tenon_library(cpu_device LINKS tenon_runtime)
