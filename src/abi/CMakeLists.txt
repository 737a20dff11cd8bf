tenon_library(abi)
