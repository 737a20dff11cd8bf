// Reading and writing the lanes of an operand. In between, integers have 64 bits, extended as their
// type says, and floats are doubles.
#pragma once

#include <array>
#include <cstdint>

#include "devices/visa/simulator/thread.h"

namespace tenon::devices::visa {

template <class T>
using Lanes = std::array<T, max_lanes>;

// Holds every value of every integer type.
__extension__ using Wide = __int128;

// The place itself, if it has an integer type.
Place integer_operand(const Place& place);

bool is_signed(isa::Type type);

// These apply the source's modifier. Lanes that are not enabled get any value.
void read(Thread& thread, const Place& place, uint32_t lanes, Mask enabled,
          Lanes<uint64_t>& values);
void read(Thread& thread, const Place& place, uint32_t lanes, Mask enabled, Lanes<Wide>& values);
void read(Thread& thread, const Place& place, uint32_t lanes, Mask enabled, Lanes<double>& values);
uint64_t read_scalar(Thread& thread, const Place& place);

// These write the step's enabled lanes. The first keeps the low bits, whatever the type; the others
// saturate if the step does, and the last rounds as %cr0 says.
void write(Thread& thread, const Step& step, const Place& place, Mask enabled,
           const Lanes<uint64_t>& values);
void write(Thread& thread, const Step& step, const Place& place, Mask enabled,
           const Lanes<Wide>& values);
void write(Thread& thread, const Step& step, const Place& place, Mask enabled,
           const Lanes<double>& values);

// Bit 0 is the step's first lane.
Mask read_predicate(Thread& thread, const Step& step, const Place& place);
void write_predicate(Thread& thread, const Step& step, const Place& place, Mask enabled, Mask bits);

// To the range of an integer type.
Wide clamp_to(isa::Type type, Wide value);
// Makes zeros of the values that would be denormal in a float type.
void flush_denormals(isa::Type type, uint32_t lanes, Lanes<double>& values);

} // namespace tenon::devices::visa
