tenon_library(link LINKS tenon_abi)
