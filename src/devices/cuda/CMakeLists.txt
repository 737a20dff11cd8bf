tenon_library(cuda_device LINKS tenon_runtime)
