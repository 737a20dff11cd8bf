tenon_library(visa LINKS tenon_abi)
