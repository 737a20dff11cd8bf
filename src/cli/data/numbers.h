// One number of any of OpenCL C's scalar types.
#pragma once

#include <cstdint>
#include <string_view>

#include "abi/type.h"

namespace tenon::cli {

// Integers are decimal or hex. Throws Failure for text that is no number of the type.
void parse_number(std::string_view text, abi::Scalar scalar, uint8_t* result);
uint64_t parse_unsigned(std::string_view text);

double number_at(const uint8_t* bytes, abi::Scalar scalar);

} // namespace tenon::cli
