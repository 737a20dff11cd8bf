tenon_library(visa_device LINKS tenon_runtime tenon_visa)
