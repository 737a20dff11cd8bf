# Arrays and values, from and to files and text. It needs no device.
tenon_library(data LINKS tenon_abi)
