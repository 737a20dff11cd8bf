"""Race OpenCL drivers on other people's programs. The first --icd is the subject."""
